package profile

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/enum"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
)

// A Loss is something that an operation could not keep. An OnLoss callback gets
// them one at a time, on the calling goroutine, in an order that does not depend
// on the order of the inputs.
type Loss struct {
	Kind     LossKind
	Input    string      // the input concerned, if just one is
	Function funcref.Ref // the function concerned; zero for the profile as a whole
	Count    int         // how many items this report covers; at least 1
	Detail   string      // for people: the wording may change
}

// String describes the loss in one line.
func (l Loss) String() string {
	text := l.Kind.String() + ": "
	if l.Input != "" {
		text += fault.Printable(l.Input) + ": "
	}
	if !l.Function.IsZero() {
		text += l.Function.String() + ": "
	}
	return text + l.Detail
}

// A LossKind says why data was lost. Later releases may add kinds.
type LossKind uint8

// The kinds of loss.
const (
	// LossSaturated is a count that stopped at its largest value.
	LossSaturated LossKind = 1
	// LossConflict is a variant of a function that was dropped, because its
	// checksum or shape disagrees with a heavier one.
	LossConflict LossKind = 2
	// LossAmbiguous is data that could be read in two ways, such as a GUID that two
	// names share, or a profile without a sampling period.
	LossAmbiguous LossKind = 3
	// LossSkippedInput is an input that a merge left out, as unreadable or weightless.
	LossSkippedInput LossKind = 4
	// LossCut is data past what a format holds, such as 255 values at a site.
	LossCut LossKind = 5
	// LossUnstored is a flag, section or field that the destination has no place for.
	LossUnstored LossKind = 6
	// LossVersion is data labelled with a version or flag that gives it another meaning.
	LossVersion LossKind = 7
	// LossRemoved is data that a transform was asked to remove.
	LossRemoved LossKind = 8
	// LossRepeated is a value that one input lists twice at a site, which hints at
	// damage or a race. Its counts are added up.
	LossRepeated LossKind = 9
)

// String returns a short, stable name, such as "saturated".
func (k LossKind) String() string { return lossKindNames().String(k) }

// MarshalText returns the name that String gives, or nothing for zero.
func (k LossKind) MarshalText() ([]byte, error) { return lossKindNames().Marshal(k) }

// UnmarshalText reverses MarshalText.
func (k *LossKind) UnmarshalText(text []byte) error { return lossKindNames().Unmarshal(text, k) }

func lossKindNames() enum.Names[LossKind] {
	return enum.Names[LossKind]{Type: "LossKind", Values: []string{
		LossSaturated:    "saturated",
		LossConflict:     "conflict",
		LossAmbiguous:    "ambiguous",
		LossSkippedInput: "skipped-input",
		LossCut:          "cut",
		LossUnstored:     "unstored",
		LossVersion:      "version",
		LossRemoved:      "removed",
		LossRepeated:     "repeated",
	}}
}

// lossFunc adapts a caller's callback, which may be nil, for the internal packages.
func lossFunc(onLoss func(Loss)) loss.Func {
	if onLoss == nil {
		return nil
	}
	return func(l loss.Loss) {
		onLoss(Loss{Kind: LossKind(l.Kind), Input: l.Input, Function: l.Function, Count: l.Count, Detail: l.Detail})
	}
}
