package funcref_test

import (
	"fmt"
	"log"

	"github.com/pgokit/pgokit/funcref"
)

func ExampleRef_Same() {
	byName := funcref.Name("main")
	byGUID := funcref.FromGUID(byName.GUID())
	fmt.Println(byName, byGUID, byName.Same(byGUID), byName.Equal(byGUID))
	// Output: main 0xdb956436e78dd5fa true false
}

func ExampleMap() {
	var sizes funcref.Map[int]
	if err := sizes.Set(funcref.Name("main"), 120); err != nil {
		log.Fatal(err)
	}
	fmt.Println(sizes.Lookup(funcref.FromGUID(0xdb956436e78dd5fa)))
	fmt.Println(sizes.Lookup(funcref.Name("init")))
	// Output:
	// 120 <nil>
	// 0 function not found
}

func ExampleElision_Canonical() {
	fmt.Println(funcref.ElideSelected.Canonical("parse.cold.llvm.8812"))
	fmt.Println(funcref.ElideAll.Canonical("parse.cold.llvm.8812"))
	// Output:
	// parse.cold
	// parse
}
