// Package profile holds the models of profile data, and what can be computed
// from them. It does no I/O: package serialize reads and writes the models.
//
// There are three: a [Sample] is an LLVM sample (AutoFDO) profile, an [Instr] an
// LLVM instrumentation profile, and a [CallGraph] what the Go compiler takes
// from a pprof profile. They follow the same rules:
//
//   - A model is immutable, and safe for concurrent use. A builder makes one,
//     and a transform returns a new one. The zero value is an empty profile.
//   - Iteration is in sorted order, whatever order the data came in.
//   - Counts saturate instead of wrapping.
//   - Whatever an operation cannot keep is passed, as a [Loss], to the OnLoss
//     field of its options.
//
// # Entry points
//
// To get a profile, read it with serialize.ReadFile, or make it with a
// [SampleBuilder], an [InstrBuilder] or a [CallGraphBuilder]. Then:
//
//   - Find a function with [Sample.Lookup] or [Instr.Lookup]. Go through all with
//     [Sample.Records], [Instr.Records] or [CallGraph.Edges].
//   - Tell what is hot with [Sample.Summary], [Instr.Summary] or [CallGraph.HotEdges].
//   - Add profiles up with [Merge].
//   - Compare two with [Sample.Overlap], [Instr.Overlap] or [CallGraph.Diff].
//   - Change one with a transform, such as [Sample.Filter], [Sample.Rename],
//     [Sample.Flatten] or [Instr.Sparse].
//   - Order functions for the linker with [OrderFunctions].
//
// Package annotate turns a profile into branch weights, and package rematch
// repairs one that is older than the code.
package profile
