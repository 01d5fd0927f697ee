package samplebin_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

func open(data []byte) (*serialize.SampleFile, error) {
	return serialize.OpenSample(bytes.NewReader(data), int64(len(data)), nil)
}

// describe spells out all that a record holds.
func describe(b []byte, r profile.SampleRecord) []byte {
	b = fmt.Append(b, "(", r.Function(), r.Context(), r.Total(), r.Head(), r.Checksum(), r.Attributes())
	for at, count := range r.Lines() {
		b = fmt.Append(b, " line ", at, count)
		for target, count := range r.CallTargets(at) {
			b = fmt.Append(b, " ", target, count)
		}
	}
	for at := range r.VTableSites() {
		for vtable, count := range r.VTables(at) {
			b = fmt.Append(b, " vtable ", at, vtable, count)
		}
	}
	for at, inlinee := range r.Inlinees() {
		b = describe(fmt.Append(b, at), inlinee)
	}
	return append(b, ')')
}

// checkLookups compares the lookup of every function, from several goroutines, with a full read.
func checkLookups(t codectest.T, data []byte) {
	t.Helper()
	s := codectest.Sample(t, data)
	file, err := open(data)
	if err != nil || file.Flags() != s.Flags() {
		t.Fatalf("opened %v, %v", file, err)
	}
	records := slices.Collect(s.Records())
	errs := make([]error, len(records))
	var wg sync.WaitGroup
	for first := range 3 {
		wg.Go(func() {
			for i := first; i < len(records); i += 3 {
				want := records[i]
				all, _ := s.LookupAll(want.Function())
				found, err := file.LookupAll(funcref.FromGUID(want.Function().GUID()))
				got, lookupErr := file.Lookup(want.Function())
				if s.Flags()&profile.SampleContextSensitive != 0 {
					got, lookupErr = file.LookupStack(want.Context())
				}
				if errs[i] = errors.Join(err, lookupErr); len(found) != len(all) || !bytes.Equal(describe(nil, got), describe(nil, want)) {
					errs[i] = fmt.Errorf("%v: %d records, not %d: %s", want.Function(), len(found), len(all), cmp.Diff(string(describe(nil, want)), string(describe(nil, got))))
				}
			}
		})
	}
	if wg.Wait(); errors.Join(errs...) != nil {
		t.Fatalf("%v", errors.Join(errs...))
	}
}

func TestLookupEqualsAFullRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(label string) bool { return rapid.Bool().Draw(t, label) }
		contexts := draw("contexts")
		s := profiletest.Samples(&profiletest.Options{Refs: profiletest.Names(), Contexts: contexts, Probes: draw("probes")}).Draw(t, "profile")
		data := codectest.Write(t, s, &serialize.WriteOptions{MD5: draw("MD5"), Compress: draw("compress"), SplitLayout: !contexts && draw("split")})
		checkLookups(t, data)
		if file, _ := open(data); !reflect.DeepEqual(file.Summary(), s.Summary()) {
			t.Fatalf("the summary is %v", file.Summary())
		}
	})
}

func TestLookupInTheMergedAndroidProfile(t *testing.T) {
	var files []serialize.File
	for _, path := range oracle.Shared(t, "corpus/android-sample/*") {
		files = append(files, serialize.File{Path: path})
	}
	merged, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), files, nil)
	if err != nil {
		t.Fatal(err)
	}
	checkLookups(t, codectest.Write(t, merged, nil))
	checkLookups(t, oracle.ReadFile(t, files[0].Path))
}

func TestLookupErrors(t *testing.T) {
	a, b := codectest.Twins()
	file, err := open(codectest.Write(t, codectest.Sample(t, codectest.Lines(plainText+"/"+a+":1:1/"+b+":2:2")), nil))
	if err != nil {
		t.Fatal(err)
	}
	for want, ref := range map[error]funcref.Ref{funcref.ErrNotFound: funcref.Name("f"), funcref.ErrAmbiguous: funcref.FromGUID(funcref.Name(a).GUID())} {
		if _, err := file.Lookup(ref); !errors.Is(err, want) {
			t.Errorf("%v: got %v, want %v", ref, err, want)
		}
	}
	stack := []profile.Frame{{Function: funcref.Name("main"), Location: profile.Location{Offset: 4, Discriminator: 1}}, {Function: funcref.Name("f")}}
	if r, err := file.LookupStack(stack); err != nil || r.Total() != 100 {
		t.Errorf("the inlinee has %d, %v", r.Total(), err)
	}
	_, err = open(smallFiles(t)[0])
	codectest.Rejected(t, err, serialize.ErrUnsupported, "without reading it all")
}

// lookUp returns the first error of some lookups, if it is about the file.
func lookUp(data []byte) error {
	file, err := open(data)
	for _, name := range []string{"main", "f", "g"} {
		if err == nil {
			if _, err = file.LookupAll(funcref.Name(name)); errors.Is(err, funcref.ErrNotFound) {
				err = nil
			}
		}
	}
	return err
}

func TestLookupDamage(t *testing.T) {
	codectest.Damage(t, smallFiles(t)[1], lookUp)
}

func FuzzLookup(f *testing.F) {
	for _, file := range smallFiles(f)[1:] {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := lookUp(data); err != nil {
			_ = codectest.Positioned(t, err)
		}
	})
}

// A large file is cut into pieces by its offset table, and decoded on several goroutines.
func TestOffsetsAreOnlyAHintToAFullRead(t *testing.T) {
	var b profile.SampleBuilder
	for i := range uint64(2000) {
		r := b.AddFunction(funcref.Name(fmt.Sprint("f", i)), i, 1)
		for line := range uint16(60) {
			r.AddCount(profile.Location{Offset: line}, i<<20)
		}
	}
	want, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	read := func(data []byte, workers int) (*profile.Sample, error) {
		m := serialize.NewMerger[*profile.Sample](&serialize.MergeOptions{Workers: workers})
		_ = m.Add(t.Context(), "", 1, bytes.NewReader(data)) // Result repeats the error
		s, _, err := m.Result(t.Context())
		return s, err
	}
	file := codectest.Write(t, want, nil)
	section := func(data []byte, entry int) []byte {
		fields := data[18+32*entry:]
		return data[binary.LittleEndian.Uint64(fields[16:]):][:binary.LittleEndian.Uint64(fields[24:])]
	}
	badOffsets, badRecords := slices.Clone(file), slices.Clone(file)
	for i := range section(badOffsets, 3)[2:] {
		section(badOffsets, 3)[2+i] ^= 1
	}
	for _, data := range [][]byte{file, badOffsets} {
		got, err := read(data, 4)
		if err != nil {
			t.Fatal(err)
		}
		codectest.Equal(t, got, want)
	}
	copy(section(badRecords, 4)[600_000:], bytes.Repeat([]byte{0xff}, 20))
	_, serial := read(badRecords, 1)
	if _, err := read(badRecords, 4); serial == nil || fmt.Sprint(err) != serial.Error() {
		t.Errorf("got %v, but on one goroutine %v", err, serial)
	}
}
