// Package rematch measures how stale a profile is, and repairs it.
//
// A profile names code by function, and by line within the function. So a comment
// that is added moves the samples below it onto other statements, and a new release
// of a library takes away most of its names. [Sample] and [CallGraph] take such a
// profile and a [Program], which describes today's code, and return the profile in
// today's terms, with a [Report]. They do not need the old source. [Instr] does the
// same for the names in an instrumentation profile, given any profile of today's build.
//
// Functions are paired by name; then by name without ABI tags, inline namespaces,
// hashes, suffixes and major versions; then by who calls them, what they call and
// how well their lines fit. The lines of a pair are aligned by their calls, their
// discriminators and the gaps between them. A line with two plausible places is dropped.
//
// Counts are moved, never invented. A fresh profile comes back as it is. Results do
// not depend on the order of anything in the Program, and time is near-linear.
//
// A Program can be made from LLVM's IR by [github.com/pgokit/pgokit/serialize/llvmir],
// from an executable by [github.com/pgokit/pgokit/profile/native], and from Go
// source by [github.com/pgokit/pgokit/profile/gossa].
package rematch
