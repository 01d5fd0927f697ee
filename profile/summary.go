package profile

import "github.com/pgokit/pgokit/internal/model/summary"

// A Summary describes how a profile's counts are distributed, as LLVM's
// ProfileSummary does. Compilers take their hot and cold thresholds from it.
type Summary struct {
	TotalCount       uint64 // the sum of the counts; it saturates
	MaxCount         uint64
	MaxFunctionCount uint64 // the largest head count, or first counter
	MaxInternalCount uint64 // the largest counter that is not a first; 0 for samples
	NumCounts        uint64
	NumFunctions     uint64
	Cutoffs          []Cutoff // LLVM's sixteen, from 1% to 99.9999%
}

// A Cutoff says which of the largest counts make up a share of the total.
type Cutoff struct {
	Millionths uint32 // the share
	MinCount   uint64 // the counts at least this large reach it
	NumCounts  uint64 // how many they are
}

// HotThreshold returns the count from which code is hot: the counts at least
// this large make up 99% of the total.
func (s Summary) HotThreshold() uint64 { return s.minCount(summary.HotShare) }

// ColdThreshold returns the count up to which code is cold: the counts at least
// this large make up 99.9999% of the total.
func (s Summary) ColdThreshold() uint64 { return s.minCount(summary.ColdShare) }

func (s Summary) minCount(millionths uint32) uint64 {
	for _, c := range s.Cutoffs {
		if c.Millionths >= millionths {
			return c.MinCount
		}
	}
	return 0
}

func publicSummary(s summary.Summary) Summary {
	cutoffs := make([]Cutoff, len(s.Cutoffs))
	for i, c := range s.Cutoffs {
		cutoffs[i] = Cutoff(c)
	}
	return Summary{
		TotalCount:       s.TotalCount,
		MaxCount:         s.MaxCount,
		MaxFunctionCount: s.MaxFunctionCount,
		MaxInternalCount: s.MaxInternalCount,
		NumCounts:        s.NumCounts,
		NumFunctions:     s.NumFunctions,
		Cutoffs:          cutoffs,
	}
}
