package profile

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
)

// ErrIncompatible is the cause of every [MixError].
var ErrIncompatible = fault.ErrIncompatible

// A MixError names two inputs of kinds that cannot be merged. Use it as
// *MixError, with errors.As. Its fields are:
//
//	Inputs [2]string // an input of each kind
//	Kinds  [2]string // what each is, such as "context-sensitive"
type MixError = fault.MixError

// An Input is one profile to merge.
type Input[P Profile] struct {
	Name    string // for errors; "input N", from 0, if empty
	Weight  uint64 // multiplies every count; 0 means 1
	Profile P
}

// MergeOptions adjust [Merge], and the Build of each builder, which merges what
// was added to it. A nil *MergeOptions means the defaults.
type MergeOptions struct {
	// OnLoss is told of saturated counts, dropped conflicts and ambiguous GUIDs.
	OnLoss func(Loss)
}

// A merger adds up profiles of one model, and settles conflicts at the end.
type merger interface {
	add(name string, weight uint64, p Profile)
	result(onLoss loss.Func) (Profile, error)
}

// Merge returns the weighted sum of profiles of one model. To merge files or
// streams, use package serialize, which does not hold them all at once.
//
// The result does not depend on the order of the inputs. Counts are added, and
// flags and attributes ORed. A function known by name in one input and by GUID
// in another is one function, under its name. Where checksums or counter shapes
// disagree, the variant with the largest total wins and the others are reported.
// Kinds that cannot mix give a *[MixError].
func Merge[P Profile](ctx context.Context, inputs []Input[P], opts *MergeOptions) (P, error) {
	var none P
	model := Profile(none) // a nil pointer knows its model, a nil interface does not
	var kinds fault.Mix
	names := make([]string, len(inputs))
	for i, in := range inputs {
		if names[i] = in.Name; in.Name == "" {
			names[i] = fmt.Sprintf("input %d", i)
		}
		if value := reflect.ValueOf(in.Profile); !value.IsValid() || value.IsZero() {
			return none, fmt.Errorf("profile: %s is nil", names[i])
		}
		model = in.Profile
		kinds.Add(names[i], model.Kind().String()+" data")
	}
	if model == nil {
		return none, errors.New("profile: no inputs to tell the kind of profile from")
	}
	if err := kinds.Err(); err != nil {
		return none, err
	}

	sum := model.newMerger()
	for i, in := range inputs {
		if err := ctx.Err(); err != nil {
			return none, err
		}
		sum.add(names[i], max(in.Weight, 1), in.Profile)
	}
	merged, err := sum.result(lossFunc(orZero(opts).OnLoss))
	if err != nil {
		return none, err
	}
	return merged.(P), nil
}

// orZero returns the options, or the defaults for nil.
func orZero[Options any](opts *Options) Options {
	if opts == nil {
		return *new(Options)
	}
	return *opts
}
