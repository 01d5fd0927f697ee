package codectest

import (
	"bytes"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/codec/samplewire"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// SampleThresholds draws thresholds that send small profiles down the paths for
// large ones, or leave them on their own.
func SampleThresholds(t *rapid.T) samples.Thresholds {
	return samples.Thresholds{
		ParallelEntries: rapid.IntRange(0, 1).Draw(t, "entries for a parallel finish"),
		BatchFunctions:  rapid.IntRange(0, 2).Draw(t, "functions in a batch"),
		FoldEntries:     rapid.IntRange(0, 4).Draw(t, "entries before a fold"),
		JoinRatio:       rapid.IntRange(0, 2).Draw(t, "ratio for a join"),
	}
}

// A SampleDecoder is the reading half of a codec.
type SampleDecoder func(*samplewire.Input, *samples.Draft) error

// SampleInput draws how to read data: on how many goroutines, and in what pieces.
func SampleInput(t *rapid.T, data []byte, losses *Losses) *samplewire.Input {
	return &samplewire.Input{
		Source:    source.New(bytes.NewReader(data), source.Limits{}),
		OnLoss:    losses.Func(),
		Workers:   rapid.IntRange(1, 4).Draw(t, "workers"),
		PieceSize: rapid.SampledFrom([]int{1, 3, 16, 0}).Draw(t, "bytes in a piece"),
	}
}

// DecodeSample reads a valid profile down paths that it draws, and fails the test
// unless that gives the same profile and losses as the usual path.
func DecodeSample(t *rapid.T, decode SampleDecoder, data []byte) *profile.Sample {
	t.Helper()
	var losses, usualLosses Losses
	usual, err := serialize.ReadSample(bytes.NewReader(data), &serialize.ReadOptions{OnLoss: usualLosses.Add})
	if err != nil {
		t.Fatal(err)
	}
	in := SampleInput(t, data, &losses)
	draft := samples.NewDraft()
	draft.Thresholds = SampleThresholds(t)
	if err := decode(in, draft); err != nil {
		t.Fatal(err)
	}
	s := (*profile.Sample)(draft.Finish(in.Workers, losses.Func()))
	Equal(t, s, usual)
	if losses.String() != usualLosses.String() {
		t.Fatalf("the losses are\n%v\nbut on the usual path\n%v", losses, usualLosses)
	}
	return s
}

// SampleData returns the storage of a profile.
func SampleData(s *profile.Sample) *samples.Profile { return (*samples.Handle)(s).Profile() }

// Func is [Losses.Add] for code below package profile.
func (l *Losses) Func() loss.Func {
	return func(lost loss.Loss) {
		kind := profile.LossKind(lost.Kind)
		l.Add(profile.Loss{Kind: kind, Function: lost.Function, Count: lost.Count, Detail: lost.Detail})
	}
}
