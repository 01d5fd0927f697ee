// Package verify finds mistakes in profile data before a compiler does, or fails to.
//
//   - [Node] checks a !prof node against what it is attached to.
//   - [Misexpect] checks a programmer's branch hint against measured counts.
//   - [Flow] checks that block and edge counts add up.
//   - [Profile] checks a whole profile.
//
// Each returns all that it finds as [Diagnostic] values, in an order that depends
// only on its arguments, or nil. An [Error] is something that the target release
// of LLVM rejects or crashes on, or that cannot be right. A [Warning] is something
// that LLVM accepts, and then ignores or misreads. One call reports ten breaches
// of one rule at most; the last of them says how many more there are.
//
// In a test, pass the findings to [Assert]. To check a module of textual IR, see
// package [github.com/pgokit/pgokit/serialize/llvmir]. The page
// docs/rules.md has an example of each rule and its fix.
package verify
