package main

import (
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
)

// A dialect says whether the program behaves as itself, which is the zero value,
// or as llvm-profdata.
type dialect struct {
	isLLVM  bool
	release int // that its name has, or 0
}

// llvmVersion is the release of llvm-profdata whose text and flags are imitated.
const llvmVersion = "22.1.8"

// dialectOf decides by the name that the program was run under. Distributions
// add to LLVM's names, as in llvm-profdata-22, llvm-profdata22 and llvm-profdata.exe.
func dialectOf(program string) dialect {
	_, suffix, isLLVM := strings.Cut(strings.ToLower(filepath.Base(program)), "llvm-profdata")
	d := dialect{isLLVM: isLLVM}
	numbers := strings.FieldsFunc(suffix, func(c rune) bool { return !unicode.IsDigit(c) })
	if len(numbers) > 0 {
		if release, err := strconv.Atoi(numbers[0]); err == nil && isKnownRelease(release) {
			d.release = release
		}
	}
	return d
}
