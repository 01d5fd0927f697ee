package instr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
)

// A VersionVote settles the version of a merge. The zero value has seen no input.
type VersionVote struct {
	newest   int
	meanings map[meaning]voters
	bitmaps  fault.Mix
}

// voters are the inputs that have one meaning.
type voters struct {
	first string // the least name
	count int
}

// Add notes an input, whose records have the given traits.
func (v *VersionVote) Add(input string, h *Header, t *Traits) {
	v.newest = max(v.newest, h.Version)
	if v.meanings == nil {
		v.meanings = map[meaning]voters{}
	}
	m := h.meaning(t)
	inputs := v.meanings[m]
	if inputs.count == 0 || input < inputs.first {
		inputs.first = input
	}
	inputs.count++
	v.meanings[m] = inputs

	// Under another version a hash matches nothing, which loses a function. But the
	// bits of a bitmap would pass for those of other conditions.
	switch {
	case t.hasBitmap && h.Version == VersionBitmaps:
		v.bitmaps.Add(input, "MC/DC data of LLVM 18")
	case h.oldestVersion(t) > VersionBitmaps:
		v.bitmaps.Add(input, "data of a later release, which would misread that")
	}
}

// Err returns a *fault.MixError if any version would give some input's data a wrong meaning.
func (v *VersionVote) Err() error { return v.bitmaps.Err() }

// Result returns the newest version of any input, moved to where it fits them
// all. If none does, the newest meaning wins, and the others are reported. The
// guess is the strongest of any input, unless another input settles the matter.
func (v *VersionVote) Result(onLoss loss.Func) (version int, guess Guess) {
	common := meaning{oldest: 1, newest: NewestVersion}
	for m := range v.meanings {
		common.oldest = max(common.oldest, m.oldest)
		common.newest = min(common.newest, m.newest)
		common.guess = max(common.guess, m.guess)
	}
	if common.oldest >= VersionCutHashes || common.newest < VersionCutHashes {
		common.guess = NoGuess
	}
	version = max(common.from(), min(v.newest, common.newest))
	if onLoss != nil {
		v.reportOutvoted(version, onLoss)
	}
	if v.newest == 0 {
		return 0, common.guess
	}
	return version, common.guess
}

func (v *VersionVote) reportOutvoted(version int, onLoss loss.Func) {
	meanings := slices.SortedFunc(maps.Keys(v.meanings), func(a, b meaning) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()),
			cmp.Compare(a.guess, b.guess), cmp.Compare(a.oldest, b.oldest))
	})
	for _, m := range meanings {
		if m.fits(version) {
			continue
		}
		inputs := v.meanings[m]
		detail := fmt.Sprintf("its records belong to %v, but those of other inputs do not", m)
		if inputs.count > 1 {
			detail += fmt.Sprintf(" (and %d more inputs like it)", inputs.count-1)
		}
		onLoss(loss.Loss{Kind: loss.Version, Input: inputs.first, Count: inputs.count, Detail: detail})
	}
}
