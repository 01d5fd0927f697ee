package instrmerge

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/release"
)

// ForRelease returns p as a release of LLVM can use it: with static functions
// spelled as it looks them up, and without what it cannot read, which is reported.
func ForRelease(p *instr.Profile, llvm int, onLoss loss.Func) *instr.Profile {
	p = respell(p, llvm, onLoss)
	c := cutter{llvm: llvm, onLoss: onLoss}
	kept := instr.Profile{Header: p.Header, Records: make([]instr.Record, 0, len(p.Records))}
	c.cutHeader(&kept.Header)
	for _, record := range p.Records {
		if record.Mark != instr.Unmarked && llvm < release.Marks {
			c.marked++ // it would take the mark for a count
			continue
		}
		record.Extra = c.cutExtra(record.Extra, p.Version)
		kept.Records = append(kept.Records, record)
	}
	c.report(c.marked, "records marked hot or warm")
	c.report(c.bitmaps, "these MC/DC bitmaps")
	c.report(c.vtableSites, "vtable sites")
	c.report(c.uniformity, "records' uniformity bits")
	kept.NameSymbols(p.Symbols, nil)
	return &kept
}

// respell renames the static functions of an IR profile. An older release knows
// only "file:f". A newer one tries that if "file;f" is absent, so that only a
// profile with both has to change, lest some counts go unused. Not every colon
// follows a file, so no other name could safely be changed.
func respell(p *instr.Profile, llvm int, onLoss loss.Func) *instr.Profile {
	if p.Flags&instr.IR == 0 {
		return p
	}
	spellings := map[string]string{}
	consider := func(function funcref.Ref) {
		name, _ := function.Name()
		older, isStatic := instr.WithColon(name)
		switch {
		case !isStatic:
		case llvm < release.Semicolons:
			spellings[name] = older
		default:
			if _, err := p.Function(funcref.Name(older)); err == nil {
				spellings[older] = name
			}
		}
	}
	for i := range p.Records {
		consider(p.Records[i].Function)
	}
	for _, symbol := range p.Symbols {
		consider(symbol)
	}
	if len(spellings) == 0 {
		return p
	}
	return Rename(p, func(old funcref.Ref) funcref.Ref {
		name, _ := old.Name()
		if spelling, ok := spellings[name]; ok {
			return funcref.Name(spelling)
		}
		return old
	}, onLoss).Profile()
}

// A cutter leaves out what a release cannot read, and counts it.
type cutter struct {
	llvm   int
	onLoss loss.Func

	marked, bitmaps, vtableSites, uniformity int
}

func (c *cutter) lacks(version int) bool { return release.LLVM(c.llvm).Indexed < version }

func (c *cutter) report(count int, what string) {
	c.onLoss.Report(loss.Unstored, funcref.Ref{}, count, "LLVM %d cannot read %s (%d)", c.llvm, what, count)
}

func (c *cutter) cutHeader(h *instr.Header) {
	if h.Guess == instr.MaybeCut && c.lacks(instr.VersionCutHashes) {
		// Whoever names the release knows better than so weak a guess.
		h.Guess = instr.NoGuess
		h.Version = min(h.Version, instr.VersionCutHashes-1)
	}
	if h.Flags&instr.Temporal != 0 && c.lacks(instr.VersionTraces) {
		c.report(max(len(h.Traces), 1), "temporal traces")
		h.Flags &^= instr.Temporal
		h.Traces = nil
		h.TraceStream = 0
	}
	if c.lacks(instr.VersionVTables) {
		c.report(len(h.VTables), "vtable names")
		h.VTables = nil
	}
}

// cutExtra takes the parts of a record that belongs to an indexed version.
func (c *cutter) cutExtra(old *instr.Extra, version int) *instr.Extra {
	if old == nil {
		return nil
	}
	// The one release with the first bitmaps would misread the later ones.
	bitmapsSince := instr.VersionVTables
	if version == instr.VersionBitmaps {
		bitmapsSince = version
	}
	extra := *old
	if len(extra.Bitmap) > 0 && c.lacks(bitmapsSince) {
		c.bitmaps++
		extra.Bitmap = nil
	}
	if c.lacks(instr.VersionVTables) {
		c.vtableSites += len(extra.Sites[instr.VTable])
		extra.Sites[instr.VTable] = nil
	}
	if len(extra.Uniformity) > 0 && c.lacks(instr.VersionUniformity) {
		c.uniformity++
		extra.Uniformity = nil
	}
	return &extra
}
