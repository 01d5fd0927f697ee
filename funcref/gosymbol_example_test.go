package funcref_test

import (
	"fmt"
	"log"

	"github.com/pgokit/pgokit/funcref"
)

func ExampleParseGoSymbol() {
	s, err := funcref.ParseGoSymbol("example.com/m/y%2ev2.(*List[go.shape.int]).Each.func1")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Package, s.Receiver, s.TypeArgs, s.Name, s.IsClosure())

	s.TypeArgs, s.Suffix = nil, ""
	fmt.Println(s)
	// Output:
	// example.com/m/y.v2 List [go.shape.int] Each true
	// example.com/m/y%2ev2.(*List).Each
}
