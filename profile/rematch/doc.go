// Package rematch measures how stale a profile is, and repairs it.
//
// A profile names code by function, and by line within the function. So a comment
// that is added moves the samples below it onto other statements, and a new release
// of a library takes away most of its names. [Sample] and [CallGraph] take such a
// profile and a [Program], which describes today's code, and return the profile as
// it would be spelled today, with a [Report]. They do not need the old source.
//
// Functions are paired by name; then by name without ABI tags, inline namespaces,
// hashes, suffixes and major versions; then by who calls them, what they call and
// how well their lines fit. The lines of a pair are aligned by their calls, their
// discriminators and the gaps between them, preferring a constant shift.
//
// Counts are moved, never invented. A fresh profile comes back as it is. Results do
// not depend on the order of anything in the Program, and time is near-linear.
//
// For a Program from LLVM's IR see package
// [github.com/pgokit/pgokit/serialize/llvmir], and for one from Go source
// [github.com/pgokit/pgokit/profile/gossa].
package rematch
