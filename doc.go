// Package pgokit is the map of a library for the data behind profile-guided
// optimization. It has no code of its own.
//
// Profiles in any format go in. Merged counts, branch weights that cannot
// overflow, a verdict on them, and bytes that never depend on input order come out:
//
//	files ─────serialize──▶ profile ──annotate──▶ branchweight ──verify──▶ !prof metadata
//	recordings ──native───▶ (merge, rematch)      (cfg: infer) ──cfg─────▶ block order
//
// # Profiles
//
//   - [github.com/pgokit/pgokit/serialize] reads, writes and merges files.
//     Start here, with ReadFile, MergeFiles and WriteFile. SortedByID puts your
//     own maps in a stable order.
//   - [github.com/pgokit/pgokit/profile] holds the three models: Sample
//     and Instr for LLVM and GCC, and CallGraph for Go.
//   - [github.com/pgokit/pgokit/funcref] names a function, by Name or FromGUID.
//   - [github.com/pgokit/pgokit/profile/native] makes a profile from an
//     executable and recordings of it, such as perf's.
//   - [github.com/pgokit/pgokit/profile/rematch] repairs a profile that is
//     older than the code: Sample, Instr and CallGraph.
//
// # Weights
//
//   - [github.com/pgokit/pgokit/profile/annotate] turns a function's
//     samples or counters into weights: Functions and Counters.
//   - [github.com/pgokit/pgokit/branchweight] puts counts into 32 bits with
//     Fit, makes a !prof node with WeightsNode, and keeps it right through passes.
//   - [github.com/pgokit/pgokit/branchweight/cfg] works on your control-flow
//     graph: NewGraph, then PlaceCounters, Infer, Frequencies or Layout.
//   - [github.com/pgokit/pgokit/verify] finds mistakes: Node, Flow and Profile.
//   - [github.com/pgokit/pgokit/serialize/llvmir] verifies and annotates
//     textual LLVM IR: Read, then Verify, Annotate and WriteTo.
//   - [github.com/pgokit/pgokit/profile/gossa] estimates the branches of
//     go/ssa: NewIndex, then Estimate.
//   - [github.com/pgokit/pgokit/profile/profiletest] helps you test code that
//     uses any of these: CheckOrder, CmpOptions, and generators.
//
// The programs under examples use only these packages. The shortest,
// examples/quickstart, goes from two profiles to verified metadata. If you write a
// compiler, read examples/tinyc. The manual starts at docs/getting-started.md.
package pgokit
