package samples

import "cmp"

// Thresholds choose between ways to one result, by the size of the data. A zero
// field means its default. Only tests set them, to take each way with small data.
type Thresholds struct {
	// ParallelEntries is how many entries make Finish worth a second goroutine.
	ParallelEntries int
	// BatchFunctions is how many functions such a goroutine takes at a time.
	BatchFunctions int
	// FoldEntries is how long a function may grow, while it is read, before its
	// repeats are added up. The default is above the size of nearly all real
	// functions, so those are sorted only once.
	FoldEntries int
	// JoinRatio is how many times larger than an addition a merger's sum may be for
	// the two to be joined at once. A smaller addition waits for others.
	JoinRatio int
}

func (t Thresholds) parallelEntries() int { return cmp.Or(t.ParallelEntries, 1<<14) }
func (t Thresholds) batchFunctions() int  { return cmp.Or(t.BatchFunctions, 32) }
func (t Thresholds) foldEntries() int     { return cmp.Or(t.FoldEntries, 1<<16) }
func (t Thresholds) joinRatio() int       { return cmp.Or(t.JoinRatio, 16) }
