package serialize

import (
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/profile"
)

// publicSummary returns a copy of a summary that a file stores.
func publicSummary(stored summary.Summary) profile.Summary {
	var cutoffs []profile.Cutoff
	for _, c := range stored.Cutoffs {
		cutoffs = append(cutoffs, profile.Cutoff(c))
	}
	return profile.Summary{
		NumFunctions:     stored.NumFunctions,
		NumCounts:        stored.NumCounts,
		MaxFunctionCount: stored.MaxFunctionCount,
		MaxCount:         stored.MaxCount,
		MaxInternalCount: stored.MaxInternalCount,
		TotalCount:       stored.TotalCount,
		Cutoffs:          cutoffs,
	}
}
