package main

import (
	"fmt"
	"io"
	"path/filepath"
	"runtime/debug"
	"strings"
)

// A dialect is whose habits the program has: its own, or llvm-profdata's.
type dialect int

const (
	ownDialect dialect = iota
	llvmDialect
)

// llvmVersion is the release of llvm-profdata whose text and flags are imitated.
const llvmVersion = "22.1.8"

// dialectOf decides by the name that the program was run under. Distributions
// add to LLVM's names, as in llvm-profdata-22, llvm-profdata22 and llvm-profdata.exe.
func dialectOf(program string) dialect {
	if strings.Contains(strings.ToLower(filepath.Base(program)), "llvm-profdata") {
		return llvmDialect
	}
	return ownDialect
}

// printVersion has the words "LLVM version N" for a stand-in, since build
// scripts look for them.
func (d dialect) printVersion(w io.Writer) {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	fmt.Fprintln(w, "pgokit profdata", version)
	if d == llvmDialect {
		fmt.Fprintln(w, "  standing in for llvm-profdata of LLVM version", llvmVersion)
	}
}
