package project

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// All these files have the edges of callGraph, and so one fingerprint.
func TestGoldenStoredSampling(t *testing.T) {
	const fingerprint = 0x6053abee235b4487
	edges, err := serialize.ReadCallGraph(strings.NewReader(codectest.Lines(callGraph)), nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, sampling := range map[string]profile.Sampling{
		"graph.pgo":             {},
		"graph-period.pgo":      {Period: 10 * time.Millisecond},
		"graph-nanoseconds.pgo": {Unit: profile.WeightNanoseconds, Period: time.Millisecond, SampleWeight: 7},
	} {
		var b profile.CallGraphBuilder
		b.SetSampling(sampling)
		for e := range edges.Edges() {
			b.AddEdge(e)
		}
		want, err := b.Build(nil)
		if err != nil {
			t.Fatal(err)
		}
		data := oracle.ReadFile(t, filepath.Join("testdata", name))
		if !bytes.Equal(codectest.Write(t, want, nil), data) {
			t.Errorf("%s: the profile is written as other bytes", name)
		}
		got, err := serialize.ReadCallGraph(bytes.NewReader(data), nil)
		if err != nil || got.Sampling() != sampling || serialize.Fingerprint(got) != fingerprint {
			t.Errorf("%s: got %+v with fingerprint %#x, %v", name, got.Sampling(), serialize.Fingerprint(got), err)
		}
	}
}
