package llvmir_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/pgokit/pgokit/serialize/llvmir"
)

func ExampleModule_Describe() {
	module, err := llvmir.Read(strings.NewReader(`
define void @f(ptr %p) !dbg !0 {
  store i8 0, ptr %p, !dbg !DILocation(line: 22, scope: !1, inlinedAt: !2)
  call void @h(), !dbg !DILocation(line: 23, scope: !1, inlinedAt: !2)
  store i8 1, ptr %p, !dbg !DILocation(line: 0, scope: !0)
  ret void, !dbg !DILocation(line: 14, scope: !0)
}
declare void @h()
!0 = distinct !DISubprogram(name: "f", line: 10, scopeLine: 11)
!1 = distinct !DISubprogram(name: "g", line: 20)
!2 = distinct !DILocation(line: 13, scope: !0)
`), nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range module.Describe(nil).Functions {
		fmt.Printf("%v, partial %v:", f.Name, f.Partial)
		for _, site := range f.Sites {
			fmt.Printf(" %v", site.Location)
			if !site.Callee.IsZero() {
				fmt.Printf(" (calls %v)", site.Callee)
			}
		}
		fmt.Println()
	}
	// Output:
	// f, partial false: 1 3 (calls g) 4
	// g, partial true: 2 3 (calls h)
}
