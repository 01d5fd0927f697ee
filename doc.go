// Package pgokit is the map of a library for the data behind profile-guided
// optimization. It has no code of its own.
//
// Profiles in any format go in. Merged counts, branch weights that cannot
// overflow, a verdict on them, and bytes that never depend on input order come out:
//
//	files ──serialize──▶ profile ──annotate──▶ branchweight ──verify──▶ !prof metadata
//
// The packages are:
//
//   - [github.com/pgokit/pgokit/serialize] detects, reads, writes and merges
//     files, and encodes your own maps in a stable order. Start here.
//   - [github.com/pgokit/pgokit/profile] holds the three models: LLVM
//     sample profiles, LLVM instrumentation profiles, and Go call graphs.
//   - [github.com/pgokit/pgokit/funcref] names a function by its name or
//     its MD5 GUID.
//   - [github.com/pgokit/pgokit/profile/annotate] turns a function's
//     samples or counters, and its graph, into weights.
//   - [github.com/pgokit/pgokit/profile/rematch] repairs a profile that is
//     older than the code.
//   - [github.com/pgokit/pgokit/profile/gossa] does both for go/ssa.
//   - [github.com/pgokit/pgokit/branchweight] has probabilities, the
//     fitting of counts into 32 bits, the !prof node as a value, and its upkeep
//     through transformations.
//   - [github.com/pgokit/pgokit/branchweight/cfg] has block frequencies,
//     count inference, counter plans, loops, and a total order of definitions and uses.
//   - [github.com/pgokit/pgokit/verify] checks !prof nodes, flow and profiles.
//   - [github.com/pgokit/pgokit/serialize/llvmir] reads, verifies and
//     annotates textual LLVM IR.
//   - [github.com/pgokit/pgokit/profile/profiletest] helps you test code
//     that uses any of these.
//
// The programs under examples use only these packages. The shortest,
// examples/quickstart, goes from two profiles to verified metadata. If you write a
// compiler, read examples/tinyc.
package pgokit
