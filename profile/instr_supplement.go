package profile

import (
	"cmp"
	"crypto/md5"
	"math/big"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/summary"
	"github.com/pgokit/pgokit/internal/sat"
)

// SupplementOptions adjust [Instr.Supplement]. A nil *SupplementOptions means the
// defaults, which are LLVM's.
type SupplementOptions struct {
	// ColdThreshold is the largest count of a function that is cold in the Instr.
	// The default is that of its summary.
	ColdThreshold uint64
	// MinCounters is the size of the smallest function to adjust. The compiler
	// inlines smaller ones before it reads the profile. The default is 10.
	MinCounters int
	// MaxZeroShare is the largest share of zeros among the counters of a function
	// that are still worth scaling. The default is 0.7; a negative value means 0.
	MaxZeroShare float64

	// OnLoss is told of counts that a mark replaces, and of functions left alone
	// because their name is ambiguous or the profile has no place for a mark.
	OnLoss func(Loss)
}

// Supplement corrects a training run that missed code which production reaches,
// as "llvm-profdata merge --supplement-instr-with-sample" does. It returns p with
// each function adjusted that is cold in p but not in the samples.
//
// Such a function's counts are scaled up, until the largest is three times p's hot
// threshold if the samples call it hot, or three times the cold one otherwise. If
// too many of its counters are zero for their ratios to be trusted, it gets a
// [Mark] instead, which only an [InstrIR] profile can use.
//
// A function's samples include those of its inlined copies. The samples of an
// inlinee that p does not have count for its caller. A static function is found
// without its file's name, if that leaves just one. A function with several
// records is left alone.
func (p *Instr) Supplement(samples *Sample, opts *SupplementOptions) *Instr {
	data := p.data()
	s := newSupplement(data, samples, orZero(opts))
	for record := range samples.Records() {
		s.addSamples(record, nil)
	}
	sampled := samples.Summary()
	records := slices.Clone(data.Records)
	for i := range records {
		heat, ok := s.heat[&data.Records[i]]
		if count := max(heat.entries, heat.maxLine); ok && count >= sampled.ColdThreshold() {
			s.adjust(&records[i], count >= sampled.HotThreshold())
		}
	}
	s.report()
	return (*Instr)(data.With(records))
}

type supplement struct {
	SupplementOptions
	data         *instr.Profile
	hotThreshold uint64

	// The record of each GUID that samples may give a static function; nil if there are several.
	statics map[funcref.GUID]*instr.Record
	heat    map[*instr.Record]sampledHeat

	ambiguous          map[funcref.GUID]bool
	marked, unmarkable int
}

// sampledHeat is what the samples say of a function, over all its copies.
type sampledHeat struct{ entries, maxLine uint64 }

func newSupplement(data *instr.Profile, samples *Sample, opts SupplementOptions) *supplement {
	counts := data.Summarize(func(*instr.Record) bool { return true })
	opts.ColdThreshold = cmp.Or(opts.ColdThreshold, counts.MinCount(summary.ColdShare))
	opts.MinCounters = cmp.Or(opts.MinCounters, 10)
	opts.MaxZeroShare = max(cmp.Or(opts.MaxZeroShare, 0.7), 0)
	s := &supplement{
		SupplementOptions: opts,
		data:              data,
		hotThreshold:      counts.MinCount(summary.HotShare),
		statics:           map[funcref.GUID]*instr.Record{},
		heat:              map[*instr.Record]sampledHeat{},
		ambiguous:         map[funcref.GUID]bool{},
	}
	unique := hasUniqueNames(samples)
	for records := range data.Functions {
		name, isStatic := sampledName(records[0].Name(), unique)
		if !isStatic || len(records) > 1 {
			continue
		}
		guid := funcref.Name(name).GUID()
		if _, taken := s.statics[guid]; taken {
			s.statics[guid] = nil
		} else {
			s.statics[guid] = &records[0]
		}
	}
	return s
}

// uniqueInfix is what -funique-internal-linkage-names puts between the name of a
// static function and the MD5 sum of its file's name.
const uniqueInfix = ".__uniq."

func hasUniqueNames(samples *Sample) bool {
	for function := range samples.Refs() {
		if name, _ := function.Name(); strings.Contains(name, uniqueInfix) {
			return true
		}
	}
	return samples.Flags()&SampleUniqueNames != 0
}

// sampledName returns what samples call a static function, "file;f" or "file:f".
// The two profiles may be of builds with and without unique names.
func sampledName(name string, unique bool) (sampled string, isStatic bool) {
	split := strings.LastIndexByte(name, ';')
	if split < 0 && !strings.Contains(name, "[") { // an Objective-C method has colons of its own
		split = strings.LastIndexByte(name, ':')
	}
	if split < 0 {
		return "", false
	}
	symbol := name[split+1:]
	plain, _, isUnique := strings.Cut(symbol, uniqueInfix)
	switch {
	case !unique:
		return plain, true
	case isUnique:
		return symbol, true
	}
	sum := md5.Sum([]byte(name[:split]))
	return symbol + uniqueInfix + new(big.Int).SetBytes(sum[:]).String(), true
}

// recordOf returns the one record of a sampled function, or nil.
func (s *supplement) recordOf(function funcref.Ref) *instr.Record {
	if records, err := s.data.Function(function); err == nil && len(records) == 1 {
		return &records[0]
	}
	record, isStatic := s.statics[function.GUID()]
	if isStatic && record == nil {
		s.ambiguous[function.GUID()] = true
	}
	return record
}

// addSamples takes the record of the nearest caller that has one, which may be nil.
func (s *supplement) addSamples(samples SampleRecord, caller *instr.Record) {
	own := s.recordOf(samples.Function())
	owner := cmp.Or(own, caller)
	if owner != nil {
		heat := s.heat[owner]
		if own != nil {
			heat.entries = sat.Add(heat.entries, estimateEntries(samples))
		}
		for _, count := range samples.Lines() {
			heat.maxLine = max(heat.maxLine, count)
		}
		s.heat[owner] = heat
	}
	for _, inlinee := range samples.Inlinees() {
		s.addSamples(inlinee, owner)
	}
}

// estimateEntries returns how often a record was entered: as often as whatever
// comes first in it ran, a line or some inlinees, and at least once if it has samples.
func estimateEntries(r SampleRecord) uint64 {
	if len(r.Context()) > 0 && r.Head() > 0 {
		return r.Head() // only those of contexts are measured for inlined copies too
	}
	var entries uint64
	var firstLine *Location
	for at, count := range r.Lines() {
		firstLine = &at
		entries = count
		break
	}
	for at := range r.Inlinees() {
		if firstLine == nil || at.Compare(*firstLine) <= 0 {
			entries = 0
			for inlinee := range r.InlineesAt(at) {
				entries = sat.Add(entries, estimateEntries(inlinee))
			}
		}
		break
	}
	return max(entries, min(r.Total(), 1))
}

// adjust changes a record that the samples call hot or warm, if it is cold.
func (s *supplement) adjust(r *instr.Record, isHot bool) {
	largest := slices.Max(r.Counters)
	if r.Mark != instr.Unmarked || largest > s.ColdThreshold || len(r.Counters) < s.MinCounters {
		return
	}
	threshold := s.ColdThreshold
	mark := instr.Warm
	if isHot {
		threshold = s.hotThreshold
		mark = instr.Hot
	}
	zeros := 0
	for _, count := range r.Counters {
		if count == 0 {
			zeros++
		}
	}
	// The margin keeps the function above its threshold, though the new counts move that.
	const margin = 3
	switch target := sat.Mul(threshold, margin); {
	case largest > 0 && float64(zeros)/float64(len(r.Counters)) <= s.MaxZeroShare:
		if target > largest {
			*r = scaleRecord(r, target, largest)
		}
	case s.data.Flags&instr.IR == 0:
		s.unmarkable++
	default:
		*r = r.Clone()
		r.Mark = mark
		r.Counters[0] = 0
		if largest > 0 {
			s.marked++
		}
	}
}

func scaleRecord(r *instr.Record, numerator, denominator uint64) instr.Record {
	scaled := r.Clone()
	for i, count := range scaled.Counters {
		scaled.Counters[i] = min(sat.MulDiv(count, numerator, denominator), instr.MaxCount)
	}
	for kind, sites := range scaled.Parts().Sites {
		for _, site := range sites {
			for i, v := range site {
				site[i].Count = sat.MulDiv(v.Count, numerator, denominator)
			}
			site.Sort(instr.Kind(kind)) // counts that saturate become equal
		}
	}
	return scaled
}

func (s *supplement) report() {
	onLoss := lossFunc(s.OnLoss)
	onLoss.Report(loss.Ambiguous, funcref.Ref{}, len(s.ambiguous),
		"%d sampled names could each be several static functions, which were left alone", len(s.ambiguous))
	onLoss.Report(loss.Unstored, funcref.Ref{}, s.unmarkable,
		"%d functions stay cold: a front-end profile has no place for a hot or warm mark", s.unmarkable)
	onLoss.Report(loss.Removed, funcref.Ref{}, s.marked,
		"the counts of %d functions, which are marked hot or warm instead", s.marked)
}
