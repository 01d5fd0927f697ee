package instr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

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

// Traits are the facts about some records that decide which versions fit them.
type Traits uint8

const (
	hasRecords Traits = 1 << iota
	hasWideHash
	hasCutDigest
	hasBitmap
	hasVTableSites
	hasUniformity
)

// TraitsOf returns the traits of a record. Those of several are their OR.
func TraitsOf(hash uint64, bitmapBytes int) Traits {
	t := hasRecords
	if hash>>60 != 0 {
		t |= hasWideHash
	} else if isDigest(hash) {
		t |= hasCutDigest
	}
	if bitmapBytes > 0 {
		t |= hasBitmap
	}
	return t
}

// isDigest reports whether a front-end hash looks like part of an MD5 sum. For a
// small function clang packs up to ten 6-bit statement codes instead, which all
// versions agree on.
func isDigest(hash uint64) bool {
	const lastCode = 24
	if hash < 1<<40 {
		return false
	}
	for ; hash != 0; hash >>= 6 {
		if code := hash & 63; code == 0 || code > lastCode {
			return true
		}
	}
	return false
}

func (p *Profile) traits() Traits {
	var t Traits
	for i := range p.Records {
		r := &p.Records[i]
		t |= TraitsOf(r.Hash, 0)
		if r.Extra == nil {
			continue
		}
		t |= TraitsOf(r.Hash, len(r.Extra.Bitmap))
		if len(r.Extra.Sites[VTable]) > 0 {
			t |= hasVTableSites
		}
		if len(r.Extra.Uniformity) > 0 {
			t |= hasUniformity
		}
	}
	return t
}

// A meaning is the range of indexed versions under which a compiler takes some
// records as they were meant.
type meaning struct {
	oldest, newest int
	// likelyCut is set where only the look of the hashes asks for VersionCutHashes.
	// One wide hash from the same compiler would disprove it.
	likelyCut bool
}

func (h *Header) meaning(t Traits) meaning {
	m := meaning{oldest: 1, newest: NewestVersion}
	guessed := h.Guessed || h.Version == 0
	switch {
	case h.Flags&IR != 0 || t&hasRecords == 0:
	case !guessed && h.Version >= VersionCutHashes:
		m.oldest = VersionCutHashes
	case !guessed && h.Version < VersionSecondHashes:
		m.newest = VersionSecondHashes - 1
	case !guessed && h.Version < VersionLogicalCounters:
		m.oldest, m.newest = h.Version, h.Version
	default:
		if h.Version != 0 {
			m.oldest = VersionLogicalCounters
		}
		if t&hasWideHash != 0 {
			m.newest = VersionCutHashes - 1
		} else {
			m.likelyCut = guessed && t&hasCutDigest != 0
		}
	}
	if t&hasBitmap != 0 && h.Version == VersionBitmaps {
		m.oldest, m.newest = VersionBitmaps, VersionBitmaps
	} else if t&hasBitmap != 0 {
		m.oldest = max(m.oldest, VersionVTables)
		m.newest = max(m.newest, m.oldest)
	}
	return m
}

// from returns the oldest version, taking a guess for fact.
func (m meaning) from() int {
	if m.likelyCut {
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
	if m.likelyCut {
		text += ", judging by their hashes"
	}
	return text
}

// OldestVersion returns the oldest indexed version that keeps the meaning of the
// records and has a place for them. It is below 7 only if the meaning requires it.
func (p *Profile) OldestVersion() int { return p.oldestVersion(p.traits()) }

func (h *Header) oldestVersion(t Traits) int {
	m := h.meaning(t)
	version := max(m.from(), min(m.newest, VersionLogicalCounters))
	need := func(condition bool, since int) {
		if condition {
			version = max(version, since)
		}
	}
	// IDs alone are no reason to shut out the compiler that made the data.
	need(len(h.BinaryIDs) > 0 && (h.Version == 0 || h.Version >= VersionBinaryIDs), VersionBinaryIDs)
	need(h.Flags&Temporal != 0, VersionTraces)
	need(len(h.VTables) > 0 || t&hasVTableSites != 0, VersionVTables)
	need(t&hasUniformity != 0, VersionUniformity)
	return version
}

// ReportRelabeling tells if the records mean something else under a version.
// Version 0 stands for a format that has none, where a reader must guess.
func (p *Profile) ReportRelabeling(version int, onLoss loss.Func) {
	t := p.traits()
	label := fmt.Sprintf("are labeled %d", version)
	raised := false // so that the compiler that made the records may not read them
	if version == 0 {
		version = (&Header{Flags: p.Flags}).oldestVersion(t)
		label, raised = fmt.Sprintf("without a version will be taken for %d", version), version > p.oldestVersion(t)
	}
	if version < VersionBitmaps {
		t &^= hasBitmap // they are left out, and reported as that
	}
	if m := p.meaning(t); !m.fits(version) || raised {
		onLoss.Report(loss.Version, wholeProfile, 1, "the records belong to %v, but %s", m, label)
	}
}

// A versionVote settles the version of a merge.
type versionVote struct {
	newest   int
	known    bool // some input's version is no guess
	meanings map[meaning]voters
}

type voters struct {
	first string // the least name
	count int
}

func (v *versionVote) add(input string, h *Header, t Traits) {
	v.newest = max(v.newest, h.Version)
	v.known = v.known || h.Version != 0 && !h.Guessed
	if v.meanings == nil {
		v.meanings = map[meaning]voters{}
	}
	m := h.meaning(t)
	old := v.meanings[m]
	if old.count > 0 {
		input = min(input, old.first)
	}
	v.meanings[m] = voters{input, old.count + 1}
}

// result returns the newest version of any input, moved to where it fits them
// all. If none does, the newest meaning wins, and the others are reported.
func (v *versionVote) result(onLoss loss.Func) (version int, guessed bool) {
	common := meaning{oldest: 1, newest: NewestVersion}
	for m := range v.meanings {
		common = meaning{max(common.oldest, m.oldest), min(common.newest, m.newest), common.likelyCut || m.likelyCut}
	}
	common.likelyCut = common.likelyCut && common.newest >= VersionCutHashes
	version = max(common.from(), min(v.newest, common.newest))
	for _, m := range slices.SortedFunc(maps.Keys(v.meanings), func(a, b meaning) int { return cmp.Compare(a.String(), b.String()) }) {
		if inputs := v.meanings[m]; onLoss != nil && !m.fits(version) {
			detail := fmt.Sprintf("its records belong to %v, but those of other inputs do not", m)
			if inputs.count > 1 {
				detail += fmt.Sprintf(" (and %d more inputs like it)", inputs.count-1)
			}
			onLoss(loss.Loss{Kind: loss.Version, Input: inputs.first, Count: inputs.count, Detail: detail})
		}
	}
	if v.newest == 0 {
		return 0, false
	}
	return version, !v.known
}
