package native

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pgokit/pgokit/internal/codec/perfdata"
	"github.com/pgokit/pgokit/internal/codec/pprof"
	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/internal/machine/debuginfo"
	"github.com/pgokit/pgokit/internal/model/callgraph"
	"github.com/pgokit/pgokit/internal/source"
)

// addValue saturates.
func (s *goStacks) addValue(stack goStack, value int64) {
	sum := callgraph.Product(s.values[stack], 1)
	sum.Add(value)
	s.values[stack], _ = sum.Int()
}

func (s *goStacks) readRecording(src *source.Source, opts *CallGraphOptions) error {
	hasChains := false
	elsewhere := map[string]int{} // samples, by file
	facts, err := perfdata.Read(src, nil, func(sample *recording.Sample) error {
		if sample.Period.Unit == recording.Nanoseconds {
			s.sampling.Period = time.Duration(min(sample.Period.Length, math.MaxInt64))
		}
		// Like Go's profiler, this gives time in the kernel to the code that asked for it.
		chain := sample.Callers
		hasChains = hasChains || len(chain) > 0
		if len(chain) == 0 {
			chain = []uint64{sample.IP}
		}
		var stack goStack
		for i, address := range chain[:min(len(chain), len(stack))] {
			own, ok := s.locate(sample.Space, address)
			if !ok {
				break
			}
			stack[i].address = own
		}
		if stack[0].address != 0 {
			s.addValue(stack, int64(sample.Count))
			return nil
		}
		s.foreign++
		if m := sample.Space.Find(chain[0]); m != nil {
			elsewhere[m.File.Path]++
		} else {
			elsewhere["the kernel"]++
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case len(s.values) == 0:
		return s.whyNoSamples(facts.Files, busiestOf(elsewhere))
	case !hasChains:
		return fault.AtOffset(-1, fault.ErrUnsupported, "the recording has no call chains; make it with perf record -g")
	case len(opts.KeepLabels) > 0:
		clear(s.values) // a recording has no labels
	}
	return nil
}

func busiestOf(samples map[string]int) string {
	var busiest string
	for file, n := range samples {
		if most := samples[busiest]; n > most || n == most && file < busiest {
			busiest = file
		}
	}
	return busiest
}

func (s *goStacks) readPprof(src *source.Source, opts *CallGraphOptions) error {
	p, err := pprof.Read(src, pprof.Options{
		Labels:     pprof.LabelFilter{Keep: opts.KeepLabels, Drop: opts.DropLabels},
		SampleType: opts.SampleType,
		OnSample: func(locations []int, value int64) {
			var stack goStack
			for i, location := range locations {
				stack[i].given = location + 1
			}
			s.addValue(stack, value)
		},
	})
	if err != nil {
		return err
	}
	if p.Column == pprof.None && p.NumSamples > 0 {
		var types []string
		for _, t := range p.Types {
			types = append(types, fault.Quote(t.Type+"/"+t.Unit))
		}
		return fault.AtOffset(0, fault.ErrWrongKind, "choose one of its sample types, as gopgo merge -value does: %s",
			strings.Join(types, ", "))
	}
	s.given = p
	s.hasInlineFrames = p.HasInlineFrames()
	s.sampling = p.Sampling

	addresses, err := s.locateAll(p)
	if err != nil {
		return err
	}
	given := s.values
	s.values = map[goStack]int64{}
	for stack, value := range given {
		for i, place := range stack {
			if place.given > 0 && addresses[place.given-1] != 0 {
				stack[i] = goPlace{address: addresses[place.given-1]}
			}
		}
		s.addValue(stack, value)
	}
	return nil
}

// locateAll returns each location's address in the executable's functions, or 0.
func (s *goStacks) locateAll(p *pprof.Profile) ([]uint64, error) {
	spaces, err := s.spacesOf(p)
	if err != nil {
		return nil, err
	}
	addresses := make([]uint64, len(p.Locations))
	var agreeing, disagreeing int
	for i, l := range p.Locations {
		space, isOurs := spaces[l.Mapping]
		if _, isMapped := p.Mappings[l.Mapping]; isMapped && !isOurs {
			continue
		}
		// Some profilers have made the address one of the file already.
		address := l.Address
		if space.Find(address) != nil {
			address, _ = s.locate(space, address)
		}
		f, err := s.debug.FunctionAt(address)
		if err != nil {
			return nil, s.named(err)
		}
		if f == nil {
			continue
		}
		addresses[i] = address
		switch name := p.Names[l.Frames[0].Name]; {
		case name == "":
		case hasFrame(f, address, name) || hasFrame(f, address-1, name):
			agreeing++
		default:
			disagreeing++
		}
	}
	// Symbol tables spell a few names otherwise, so not all need agree.
	if disagreeing > agreeing/4 {
		return nil, s.rebuilt()
	}
	return addresses, nil
}

func hasFrame(f *debuginfo.Function, address uint64, name string) bool {
	name = gosym.WithoutTypeArgs(strings.TrimSuffix(name, ".abi0"))
	return slices.ContainsFunc(f.AppendStack(nil, address), func(frame debuginfo.Frame) bool {
		return gosym.WithoutTypeArgs(frame.Name) == name
	})
}

// spacesOf returns the mappings that hold the executable, by ID.
func (s *goStacks) spacesOf(p *pprof.Profile) (map[uint64]recording.Space, error) {
	spaces := map[uint64]recording.Space{}
	var others []*recording.File
	for id, m := range p.Mappings {
		buildID, err := hex.DecodeString(m.BuildID)
		if err != nil || len(buildID) != len(s.file.BuildID) {
			buildID = nil // Go's own ID, or a hash of the profiler's
		}
		file := &recording.File{Path: m.File, BuildID: buildID}
		// The program may have had another name. Its functions and calls show whether it is this one.
		if id == p.MainMapping {
			file.Path = s.names[0]
		}
		switch s.match(file) {
		case byName, byBuildID:
			spaces[id] = recording.Space{{Start: m.Start, End: m.Limit, Offset: m.Offset, File: file}}
		case otherBuild:
			others = append(others, file)
		}
	}
	if len(spaces) == 0 && len(others) > 0 {
		return nil, s.whyNoSamples(others, "")
	}
	return spaces, nil
}
