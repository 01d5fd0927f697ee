package verify

import (
	"fmt"

	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/release"
)

// remedy names the command that writes a profile for the target release.
func (c *checker) remedy() string {
	return fmt.Sprintf("profdata merge --llvm=%d", release.NearestLLVM(c.LLVM))
}

// instrRelease checks that the target release can read a profile, and will find its records.
func (c *checker) instrRelease(p *instr.Profile) {
	c.instrVersion(p)
	if p.Flags&instr.LoopEntries != 0 && c.LLVM < release.LoopEntries {
		c.errorf(RuleTooNew, "the profile counts the entries of loops, which needs LLVM %d; "+
			"expected one from a build without -pgo-instrument-loop-entries", release.LoopEntries)
	}

	var marked, statics []*instr.Record
	for i := range p.Records {
		r := &p.Records[i]
		if r.Mark != instr.Unmarked {
			marked = append(marked, r)
		}
		if _, isStatic := instr.WithColon(r.Name()); isStatic && p.Flags&instr.IR != 0 {
			statics = append(statics, r)
		}
	}
	if len(marked) > 0 && c.LLVM < release.Marks {
		c.errorf(RuleTooNew, "there is a hot or warm mark in %s, such as %s, which LLVM %d takes for a count; "+
			"expected none, as after %s", plural(len(marked), "record"), brief(marked[0].Function), c.LLVM, c.remedy())
	}
	if len(statics) > 0 && c.LLVM < release.Semicolons {
		c.errorf(RuleUnmatchableName, "a semicolon follows the file in the name of %s, such as %s, "+
			"so LLVM %d will not find them; expected a colon, as after %s",
			plural(len(statics), "static function"), brief(statics[0].Function), c.LLVM, c.remedy())
	}
}

func (c *checker) instrVersion(p *instr.Profile) {
	version := max(p.Version, p.OldestVersion())
	newest := release.LLVM(c.LLVM).Indexed
	// Text, and the raw files of LLVM 19 to 21, get this version only from a guess.
	onlyGuessed := p.InDoubt() && version == instr.VersionCutHashes &&
		(p.Version == 0 || newest == instr.VersionCutHashes-1)
	switch {
	case version > newest && onlyGuessed:
		c.warnf(RuleTooNew, "a few hashes look like those of clang 22, which LLVM %d would not match; "+
			"expected data from that release, and then %s", c.LLVM, c.remedy())
	case version > newest:
		c.errorf(RuleTooNew, "the profile belongs to indexed version %d; expected at most %d for LLVM %d, as after %s",
			version, newest, c.LLVM, c.remedy())
	case p.Version >= instr.VersionCutHashes && p.Traits().ProvesWide():
		c.warnf(RuleUnmatchableName, "the hashes are those of a clang before 22, so under indexed version %d "+
			"no large function will match; expected version 12, as after profdata merge --indexed-version=12",
			p.Version)
	}
}
