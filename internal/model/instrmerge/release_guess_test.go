package instrmerge_test

import (
	"testing"

	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
)

func TestANamedReleaseOverrulesAWeakGuess(t *testing.T) {
	for release, want := range map[int]instr.Header{
		19: {Version: 12, Guess: instr.NoGuess},
		22: {Version: 13, Guess: instr.MaybeCut},
	} {
		guessed := &instr.Profile{Header: instr.Header{Version: 13, Guess: instr.MaybeCut}}
		got := instrmerge.ForRelease(guessed, release, nil)
		if got.Version != want.Version || got.Guess != want.Guess {
			t.Errorf("LLVM %d: version %d and guess %v, want %d and %v",
				release, got.Version, got.Guess, want.Version, want.Guess)
		}
	}
}
