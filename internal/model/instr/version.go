package instr

import (
	"fmt"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
)

// The indexed versions at which something changed.
const (
	VersionSecondHashes    = 5 // front-end hashes changed, and again in 6
	VersionLogicalCounters = 7 // the oldest that is written
	VersionBinaryIDs       = 9
	VersionTraces          = 10
	VersionBitmaps         = 11
	VersionVTables         = 12 // and MC/DC bits changed their meaning
	VersionCutHashes       = 13 // front-end hashes lost their top four bits
	VersionUniformity      = 14

	NewestVersion = 14
)

// A meaning is the range of indexed versions under which a compiler takes some
// records as they were meant.
type meaning struct {
	oldest, newest int
	// guess may ask for VersionCutHashes within that range. One wide hash from the
	// same compiler would disprove it.
	guess Guess
}

func (h *Header) meaning(t *Traits) meaning {
	m := meaning{oldest: 1, newest: NewestVersion}
	if h.Flags&IR == 0 && t.hasRecords {
		m = h.meaningOfHashes(&t.hashes)
	}
	switch {
	case t.hasBitmap && h.Version == VersionBitmaps:
		m.oldest = VersionBitmaps
		m.newest = VersionBitmaps
	case t.hasBitmap:
		m.oldest = max(m.oldest, VersionVTables)
		m.newest = max(m.newest, m.oldest)
	}
	return m
}

// meaningOfHashes is for front-end records. IR hashes have never changed.
func (h *Header) meaningOfHashes(hashes *hashCensus) meaning {
	m := meaning{oldest: VersionLogicalCounters, newest: NewestVersion}
	if h.Version == 0 {
		m.oldest = 1
	}
	switch {
	case h.Guess != NoGuess:
		// A filter may have removed the records that the guess was about.
		if hashes.numCut() > 0 {
			m.guess = h.Guess
		}
	case h.Version >= VersionCutHashes:
		m.oldest = VersionCutHashes
	case h.Version > 0 && h.Version < VersionSecondHashes:
		m = meaning{oldest: 1, newest: VersionSecondHashes - 1}
	case h.Version > 0 && h.Version < VersionLogicalCounters:
		m = meaning{oldest: h.Version, newest: h.Version}
	case hashes.provesWide():
		m.newest = VersionCutHashes - 1
	}
	return m
}

// from returns the oldest version, taking a guess for fact.
func (m meaning) from() int {
	if m.guess >= MaybeCut {
		return VersionCutHashes
	}
	return m.oldest
}

func (m meaning) fits(version int) bool { return m.from() <= version && version <= m.newest }

func (m meaning) String() string {
	text := fmt.Sprintf("indexed versions %d to %d", m.from(), m.newest)
	if m.from() == m.newest {
		text = fmt.Sprintf("indexed version %d", m.newest)
	}
	if m.guess >= MaybeCut {
		text += ", judging by their hashes"
	}
	return text
}

// OldestVersion returns the oldest indexed version that keeps the meaning of the
// records and has a place for them. It is below 7 only if the meaning requires it.
func (p *Profile) OldestVersion() int { return p.oldestVersion(p.Traits()) }

func (h *Header) oldestVersion(t *Traits) int {
	m := h.meaning(t)
	version := max(m.from(), min(m.newest, VersionLogicalCounters))
	// IDs alone are no reason to shut out the compiler that made the data.
	if len(h.BinaryIDs) > 0 && (h.Version == 0 || h.Version >= VersionBinaryIDs) {
		version = max(version, VersionBinaryIDs)
	}
	if h.Flags&Temporal != 0 {
		version = max(version, VersionTraces)
	}
	if len(h.VTables) > 0 || t.hasVTableSites {
		version = max(version, VersionVTables)
	}
	if t.hasUniformity {
		version = max(version, VersionUniformity)
	}
	return version
}

// InDoubt reports whether OldestVersion rests on so few hashes that it may be wrong.
func (p *Profile) InDoubt() bool {
	if p.Guess != MaybeWide && p.Guess != MaybeCut {
		return false
	}
	return p.meaning(p.Traits()).guess != NoGuess
}

// ReportRelabeling tells if the records mean something else under a version.
func (p *Profile) ReportRelabeling(version int, onLoss loss.Func) {
	t := p.Traits()
	if version < VersionBitmaps {
		t.hasBitmap = false // they are left out, and reported as that
	}
	m := p.meaning(t)
	if !m.fits(version) {
		onLoss.Report(loss.Version, funcref.Ref{}, 1, "the records belong to %v, but are labeled %d", m, version)
	}
}

// ReportUnlabeling tells if a reader would guess wrongly, were the version left out.
func (p *Profile) ReportUnlabeling(onLoss loss.Func) {
	t := p.Traits()
	unlabeled := Header{Flags: p.Flags, Guess: t.Guess()}
	guessed := unlabeled.oldestVersion(t)
	m := p.meaning(t)
	// A higher version, even one that fits, shuts out the compiler that made the records.
	if !m.fits(guessed) || guessed > p.oldestVersion(t) {
		onLoss.Report(loss.Version, funcref.Ref{}, 1,
			"the records belong to %v, but without a version will be taken for %d", m, guessed)
	}
}
