// Bare is the program compiler without pgokit.
package main

import (
	"fmt"
	"os"
)

func main() {
	file, err := os.Open(os.Args[1])
	if err != nil {
		panic(err)
	}
	fmt.Println(file.Stat())
}
