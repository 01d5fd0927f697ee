// Package llvmtext prints profiles as "llvm-profdata show" and "llvm-profdata
// overlap" of LLVM 22 do, for the scripts that parse that text.
//
// The layout is odd in places, such as a space at the end of a line. It is what
// LLVM prints, and the tests of the profdata command compare the two.
//
// The functions write to a [bufio.Writer], which keeps any error for its Flush.
package llvmtext
