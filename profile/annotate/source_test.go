package annotate_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight/cfg"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

// A meteredFile counts the bytes that are read, and can be made to fail.
type meteredFile struct {
	*bytes.Reader
	read int64
	err  error
}

func (f *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	f.read += int64(len(p))
	return f.Reader.ReadAt(p, offset)
}

func openSample(t rapid.TB, p *profile.Sample) (*serialize.SampleFile, *meteredFile) {
	var data bytes.Buffer
	if err := serialize.Write(&data, p, &serialize.WriteOptions{Format: serialize.SampleExtBinary}); err != nil {
		t.Fatal(err)
	}
	metered := &meteredFile{Reader: bytes.NewReader(data.Bytes())}
	file, err := serialize.OpenSample(metered, metered.Size(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return file, metered
}

// lineForEachBlock returns a body whose block b is on line b.
func lineForEachBlock(function funcref.Ref, g *cfg.Graph) annotate.Body {
	body := annotate.Body{Function: function, Graph: g}
	for b := range g.NumBlocks() {
		body.Sites = append(body.Sites, []annotate.Site{{Location: profile.Location{Offset: uint16(b)}}})
	}
	return body
}

func TestAFileGivesWhatTheLoadedProfileDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		opts := &profiletest.Options{Refs: profiletest.Names(), Basic: true, Contexts: rapid.Bool().Draw(t, "contexts")}
		p := profiletest.Samples(opts).Draw(t, "profile")
		var bodies []annotate.Body
		for function := range p.Refs() {
			bodies = append(bodies, lineForEachBlock(function, profiletest.Graphs(nil).Draw(t, "graph")))
		}
		want, err := annotate.Functions(p, bodies)
		if err != nil {
			t.Fatal(err)
		}
		file, _ := openSample(t, p)
		got, err := annotate.FunctionsFrom(file, bodies)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v (-want +got):\n%s", err, diff)
		}
	})
}

func TestFunctionsFromReadsLittle(t *testing.T) {
	var builder profile.SampleBuilder
	for i := range 500 {
		record := builder.AddFunction(funcref.Name(fmt.Sprint("f", i)), 1, 100)
		record.AddCount(profile.Location{Offset: 0}, 100)
		record.AddCount(profile.Location{Offset: 1}, 70)
		for line := range uint16(200) {
			record.AddCount(profile.Location{Offset: 2 + line}, 30)
		}
	}
	p, err := builder.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	file, metered := openSample(t, p)
	graph := ifElsePlan().Graph()
	body := lineForEachBlock(funcref.Name("f7"), graph)
	body.Sites[3] = nil
	bodies := []annotate.Body{body, lineForEachBlock(funcref.Name("absent"), graph)}
	results, err := annotate.FunctionsFrom(file, bodies)
	if err != nil || fmt.Sprint(results[0].Weights[0]) != "[70 30]" || results[1] != nil {
		t.Fatalf("got %+v, %v", results, err)
	}
	if metered.read > metered.Size()/10 {
		t.Errorf("%d of %d bytes were read", metered.read, metered.Size())
	}

	metered.err = io.ErrClosedPipe
	if _, err := annotate.FunctionsFrom(file, bodies); !errors.Is(err, metered.err) {
		t.Errorf("a failed read gave %v", err)
	}
	if results, err := annotate.FunctionsFrom(nil, bodies); err != nil || results[0] != nil {
		t.Errorf("no source gave %v, %v", results, err)
	}
}

func TestNilFileAndNilResult(t *testing.T) {
	g, _ := cfg.NewGraph([][]int{{}})
	var file *serialize.SampleFile
	results, err := annotate.FunctionsFrom(file, []annotate.Body{lineForEachBlock(funcref.Name("f"), g)})
	if err != nil || results[0] != nil || results[0].MatchedShare() != 1 {
		t.Errorf("got %v, %v", results, err)
	}
}
