package profile

import "github.com/pgokit/pgokit/internal/loss"

// TransformOptions adjust a transform: a method that returns a changed profile
// and leaves its receiver as it was. A nil *TransformOptions means the defaults.
//
// The models spell alike the transforms that they share. Filter keeps the records
// for which a callback returns true. Rename calls each function what a callback
// returns for it, wherever it occurs, and adds up what then coincides by the
// rules of [Merge]. Callbacks run on the calling goroutine.
type TransformOptions struct {
	// OnLoss is told of what was removed, as [LossRemoved], and of the saturated
	// counts, dropped conflicts and ambiguous GUIDs that adding up can cause.
	OnLoss func(Loss)
}

func (o *TransformOptions) onLoss() loss.Func { return lossFunc(orZero(o).OnLoss) }
