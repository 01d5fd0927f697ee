//go:build ignore

// Aliases compiles only while the types that the API takes from package internal
// keep what programs may use. apidiff does not look at them.
package main

import (
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

type wrapper interface {
	error
	Unwrap() error
}

// A conversion needs the same fields, with the same names and types, in the same order.
var (
	_ = profile.MixError(struct {
		Inputs [2]string
		Kinds  [2]string
	}{})
	_ = serialize.ReadError(struct {
		Input  string
		Line   int
		Column int
		Offset int64
		Err    error
	}{})

	_ wrapper              = new(profile.MixError)
	_ wrapper              = new(serialize.ReadError)
	_ *serialize.ReadError = new(llvmir.ReadError)
)

func main() {}
