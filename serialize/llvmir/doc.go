// Package llvmir reads textual LLVM IR as far as profile data needs, verifies its
// !prof metadata, and writes it back with new metadata.
//
// [Read] finds a module's functions, blocks, successors, calls, !prof attachments
// and debug locations. It goes by tokens, not lines, and takes the IR of LLVM 14
// to 22, with typed or opaque pointers. It does not check types, operands or
// dominance: llvm-as may reject a module that Read accepts.
//
// [Module.WriteTo] writes the text that was read, changed only where
// [Function.SetProf], [Instruction.SetProf] and [Module.SetSummary] ask.
//
// Bitcode is not read. Convert it with llvm-dis.
package llvmir
