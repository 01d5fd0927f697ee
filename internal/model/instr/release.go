package instr

import (
	"strings"

	"github.com/pgokit/pgokit/internal/release"
)

// VersionFor returns the indexed version to write for a release: its own, unless
// the records would then mean something else, and an older one keeps their meaning.
func (p *Profile) VersionFor(llvm int) int {
	t := p.Traits()
	m := p.meaning(t)
	version := min(release.LLVM(llvm).Indexed, m.newest)
	// These wide hashes may be rustc's or an older clang's. Nothing asks for cut ones.
	if t.hashes.anyone.wide > 0 && m.guess == NoGuess && m.oldest < VersionCutHashes {
		version = min(version, VersionCutHashes-1)
	}
	return max(version, VersionLogicalCounters)
}

// WithColon returns the name of a static function in an IR profile, "file;f", as
// the releases before release.Semicolons spell it. It returns false for any other name.
func WithColon(name string) (string, bool) {
	i := strings.LastIndexByte(name, ';')
	if i < 0 {
		return "", false
	}
	symbol := name[i+1:]
	// Only Objective-C has colons in a symbol. Otherwise the semicolon is part of a path.
	isMethod := strings.HasPrefix(symbol, "-[") || strings.HasPrefix(symbol, "+[")
	if strings.Contains(symbol, ":") && !isMethod {
		return "", false
	}
	return name[:i] + ":" + symbol, true
}
