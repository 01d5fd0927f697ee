package annotate

import (
	"slices"

	"github.com/pgokit/pgokit/profile"
)

// A summary is what a caller needs to know of a record.
type summary struct {
	entries  uint64 // how often it seems to have been entered
	doubtful bool   // entries may be far too low
	samples  uint64 // the sum of its counts, at all depths
}

// A summarizer makes the summary of a record from its parts.
type summarizer struct {
	lines, inlinees firstLines
	samples         uint64
}

func (s *summarizer) addLine(at profile.Location, count uint64) {
	s.lines.add(at, count)
	addTo(&s.samples, count)
}

func (s *summarizer) addInlinee(at profile.Location, inlinee summary) {
	s.inlinees.add(at, inlinee.entries)
	addTo(&s.samples, inlinee.samples)
}

func (s *summarizer) summary() summary {
	entries, doubtful := s.lines.entries(s.inlinees)
	return summary{entries: entries, doubtful: doubtful, samples: s.samples}
}

// firstLines holds the counts at a record's lowest locations, in rising order.
type firstLines []lineCount

type lineCount struct {
	at    profile.Location
	count uint64
}

// add sums the counts at one location, and forgets those beyond the first few.
func (f *firstLines) add(at profile.Location, count uint64) {
	i, found := f.search(at)
	if found {
		addTo(&(*f)[i].count, count)
	} else if i < entryLines {
		*f = slices.Insert(*f, i, lineCount{at: at, count: count})
		*f = (*f)[:min(len(*f), entryLines)]
	}
}

func (f firstLines) search(at profile.Location) (int, bool) {
	return slices.BinarySearchFunc(f, at, func(l lineCount, at profile.Location) int { return l.at.Compare(at) })
}

// entries guesses a record's entries from its first lines, and from the entries of its
// first inlinees. A location that has both ran at least as often as either says.
func (f firstLines) entries(inlinees firstLines) (count uint64, doubtful bool) {
	merged := slices.Clone(f)
	for _, l := range inlinees {
		if i, found := merged.search(l.at); found {
			merged[i].count = max(merged[i].count, l.count)
		} else {
			merged.add(l.at, l.count)
		}
	}
	if len(merged) == 0 {
		return 0, false
	}
	count = merged[0].count
	doubtful = len(merged) == entryLines && min(merged[1].count, merged[2].count)/doubtfulRatio > count
	return count, doubtful
}
