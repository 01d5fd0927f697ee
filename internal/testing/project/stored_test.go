package project

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// The content of the stored files, for codectest.Lines.
const (
	plainSample   = "main:900:3/ 1: 300 g:200 f:20/ 4.1: f:600/  1: 600/g:5:5/ 0: 5"
	linesSample   = "main:900:3/ 1: 300 g:200 f:20/ 4: f:600/  1: 600/g:5:5/ 0: 5"
	probeSample   = plainSample + "/ 0: vtables V:1/ !CFGChecksum: 7/ !Attributes: 1"
	contextSample = "[main:3.1 @ f]:9:1/ 1: 9 g:2/ !Attributes: 2/[main]:1:1"
	plainInstr    = ":ir/f/1/2/70/0/main/3/1/1/2/0/1/1/f:70/1/1/2/8:90/0:10"
	callGraph     = "GO PREPROFILE V1/main.main/main.f/2 90/main.f/main.f/-1 7"
)

// The files in testdata are what a release wrote. They must never be made anew.
func TestGoldenStoredFiles(t *testing.T) {
	type options = serialize.WriteOptions
	stored := map[string]struct {
		content string
		options
	}{
		"sample.txt":           {probeSample, options{Format: serialize.SampleText}},
		"sample.binary":        {plainSample, options{Format: serialize.SampleBinary}},
		"sample.extbinary":     {plainSample, options{}},
		"probes.extbinary":     {probeSample, options{SplitLayout: true}},
		"contexts.extbinary":   {contextSample, options{}},
		"md5.extbinary":        {plainSample, options{MD5: true}},
		"md5-sorted.extbinary": {plainSample, options{MD5: true}},
		"compressed.extbinary": {probeSample, options{Compress: true}},
		"sample.gcov":          {plainSample, options{Format: serialize.SampleGCOV}},
		"sample.gcov2":         {plainSample, options{Format: serialize.SampleGCOV2}},
		"sample.gcov1":         {linesSample, options{Format: serialize.SampleGCOV1}},
		"sample.gcov3":         {plainSample, options{Format: serialize.SampleGCOV3}},
		"instr.proftext":       {codectest.RichInstr, options{Format: serialize.InstrText}},
		"v7.profdata":          {plainInstr, options{IndexedVersion: 7}},
		"v8.profdata":          {plainInstr, options{IndexedVersion: 8}},
		"v9.profdata":          {plainInstr, options{IndexedVersion: 9}},
		"v10.profdata":         {plainInstr, options{IndexedVersion: 10}},
		"v11.profdata":         {plainInstr, options{IndexedVersion: 11}},
		"v12.profdata":         {codectest.RichInstr, options{IndexedVersion: 12}},
		"v13.profdata":         {codectest.RichInstr, options{IndexedVersion: 13}},
		"v14.profdata":         {codectest.RichInstr, options{IndexedVersion: 14}},
		"graph.pgo":            {callGraph, options{}},
		"graph.pgo.gz":         {callGraph, options{Compress: true}},
		"graph.preprofile":     {callGraph, options{Format: serialize.Preprofile}},
	}
	for name, file := range stored {
		t.Run(name, func(t *testing.T) {
			want, err := serialize.Read(bytes.NewReader([]byte(codectest.Lines(file.content))), nil)
			if err != nil {
				t.Fatal(err)
			}
			data := oracle.ReadFile(t, filepath.Join("testdata", name))
			got, err := serialize.Read(bytes.NewReader(data), nil)
			if err != nil {
				t.Fatal(err)
			}
			if file.MD5 {
				got = got.(*profile.Sample).RestoreNames(slices.Values([]string{"main", "f", "g"}), nil)
			}
			if serialize.Fingerprint(got) != serialize.Fingerprint(want) {
				t.Error("the file reads as another profile")
			}
			// md5.extbinary is in the order of the names that it hides, which no reader could write again.
			isStillWritten := !file.Compress && name != "md5.extbinary"
			if isStillWritten && !bytes.Equal(codectest.Write(t, want, &file.options), data) {
				t.Error("the profile is written as other bytes")
			}
		})
	}
}

func TestGoldenStoredSampleAsPprof(t *testing.T) {
	want := codectest.Sample(t, codectest.Lines("main:900:0/ 1: 300/ 4: f:600/  1: 600"))
	data := oracle.ReadFile(t, "testdata/sample.pb")
	codectest.Equal(t, codectest.Sample(t, data), want)
	if !bytes.Equal(codectest.Write(t, want, &serialize.WriteOptions{Format: serialize.Pprof}), data) {
		t.Error("the profile is written as other bytes")
	}
}

func TestGoldenStoredStringSets(t *testing.T) {
	got, err := serialize.ReadStringSets(bytes.NewReader(oracle.ReadFile(t, "testdata/v1.stringsets")), nil)
	if want := map[uint64][]string{4: {"images"}, 300: {"fp16", "fp64"}}; err != nil || !maps.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, %v", got, err)
	}
}
