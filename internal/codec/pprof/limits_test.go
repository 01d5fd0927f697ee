package pprof

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/internal/source"
)

// allocated returns how many bytes a function allocates.
func allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestRepeatsAreFoldedWhileReading(t *testing.T) {
	const copies = 100_000
	deepLocation := strings.Repeat(string(appendBytes(nil, locationLine, "")), 1000)
	locations := finish(tiny, false)
	for id := range uint64(1000) {
		locations = appendBytes(locations, profileLocation, string(appendNumber(nil, locationID, 3+id))+deepLocation)
	}
	for name, test := range map[string]struct {
		data   []byte
		weight int64
	}{
		"samples": {finish(func(e *Encoder) {
			tiny(e)
			for range copies {
				e.Sample(1, 1, 2)
			}
		}, false), 5 + copies},
		"locations": {locations, 5},
	} {
		var p *Profile
		var err error
		used := allocated(func() {
			p, err = Read(source.New(bytes.NewReader(test.data), source.Limits{}), Options{foldAfter: 100})
		})
		if err != nil {
			t.Fatal(err)
		}
		if got := analyze(p).Graph.Edges()[0].Weight; got != test.weight {
			t.Errorf("%s: the weight is %d, want %d", name, got, test.weight)
		}
		if used > 3*len(test.data) {
			t.Errorf("%s: %d bytes allocated for an input of %d", name, used, len(test.data))
		}
	}
}

// deepAndWide has so many lines in a function that is inlined 1,000 deep.
func deepAndWide(lines int) *samples.Profile {
	const depth = 1000
	draft := samples.NewDraft()
	f := draft.Table.Add(samples.Symbol{Name: "f", Named: true})
	var entries []samples.Entry
	for i := range uint32(depth) {
		entries = append(entries, samples.Entry{Key: samples.Record, Sym: f, Depth: i})
	}
	for i := range lines {
		at := samples.MakeLoc(uint16(i%1000), uint32(i/1000))
		entries = append(entries, samples.Entry{Key: samples.Line.At(at), Count: 1, Depth: depth})
	}
	draft.Add(nil, entries)
	return draft.Finish(1, nil).Profile()
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

func TestDeepAndWideIsStreamedOrRefused(t *testing.T) {
	var written byteCounter
	var err error
	p := deepAndWide(2000)
	used := allocated(func() { err = WriteSamples(&written, p, false, nil) })
	if err != nil || written < 12<<20*9/10 || used > 1<<20 {
		t.Errorf("%d bytes allocated to write %d: %v", used, written, err)
	}

	written = 0
	err = WriteSamples(&written, deepAndWide(maxFrames/1000+1), false, nil)
	if !errors.Is(err, fault.ErrUnrepresentable) || !strings.Contains(err.Error(), fmt.Sprint(maxFrames)) || written > 0 {
		t.Errorf("got %v after %d bytes", err, written)
	}
}

// Each stage of the work looks at the context, not only the reading of bytes.
func TestEveryStageCanBeInterrupted(t *testing.T) {
	interrupted := func() error { return io.ErrClosedPipe }
	for name, data := range map[string][]byte{
		"many fields":    bytes.Repeat([]byte("\x08\x01"), 2*stepsPerCheck),
		"one long field": appendBytes(nil, 1, slices.Repeat([]byte{1}, 2*stepsPerCheck)),
	} {
		d := decoder{wire: wire{data: data, interrupted: interrupted}}
		seen := 0
		d.pass(func(f *field) { d.numbers(f, func(uint64) { seen++ }) })
		if !errors.Is(d.err, io.ErrClosedPipe) || seen > stepsPerCheck {
			t.Errorf("%s: got %v after %d numbers", name, d.err, seen)
		}
	}

	p := mustRead(t, finish(tiny, false))
	p.interrupted = interrupted
	if _, err := Analyze(p, nil); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("analyzing: got %v", err)
	}
	if err := p.AddSamples(samples.NewDraft(), false, nil); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("converting: got %v", err)
	}
}
