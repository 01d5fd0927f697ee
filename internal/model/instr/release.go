package instr

import "strings"

// The releases of LLVM that first read something, where no indexed version tells.
const (
	ReleaseMarks        = 16
	ReleaseSemicolons   = 18 // between the file and the name of a static function, in an IR profile
	ReleaseCoverageText = 18 // the directive for ByteCoverage
	ReleaseLoopEntries  = 20
)

// NewestVersionOf returns the indexed version that a release of LLVM writes, which
// is the newest that it reads. It knows 14 to 23, and takes others for the nearest.
func NewestVersionOf(release int) int {
	switch {
	case release >= 23:
		return VersionUniformity
	case release == 22:
		return VersionCutHashes
	case release >= 19:
		return VersionVTables
	case release >= 15:
		return VersionBitmaps - (18 - release) // each of 15 to 18 added one
	}
	return VersionLogicalCounters
}

// VersionFor returns the indexed version to write for a release: its own, unless
// the records would then mean something else, and an older one keeps their meaning.
func (p *Profile) VersionFor(release int) int {
	t := p.Traits()
	m := p.meaning(t)
	version := min(NewestVersionOf(release), m.newest)
	// These wide hashes may be rustc's or an older clang's. Nothing asks for cut ones.
	if t.hashes.anyone.wide > 0 && m.guess == NoGuess && m.oldest < VersionCutHashes {
		version = min(version, VersionCutHashes-1)
	}
	return max(version, VersionLogicalCounters)
}

// WithColon returns the name of a static function in an IR profile, "file;f", as
// the releases before ReleaseSemicolons spell it. It returns false for any other name.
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
