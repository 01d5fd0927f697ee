package instrindexed_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrindexed"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

func read(data []byte) error {
	_, err := serialize.ReadInstr(bytes.NewReader(data), nil)
	return err
}

func open(data []byte) (*serialize.InstrFile, error) {
	return serialize.OpenInstr(bytes.NewReader(data), int64(len(data)), &serialize.ReadOptions{MaxSize: 1 << 20})
}

func write(t codectest.T, lines string, version int) []byte {
	return codectest.Write(t, codectest.Instr(t, codectest.Lines(lines)), &serialize.WriteOptions{IndexedVersion: version})
}

func llvmFiles(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.profdata")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no test data: %v", err)
	}
	return paths
}

// checkLookups finds each record by name and by GUID, and compares it with a full read.
func checkLookups(t codectest.T, data []byte) {
	t.Helper()
	p := codectest.Instr(t, data)
	file, err := open(data)
	if err != nil || file.Flags() != p.Flags() || file.Version() != int(data[8]) {
		t.Fatalf("opened %v, %v", file, err)
	}
	for want := range p.Records() {
		for _, ref := range []funcref.Ref{want.Function(), funcref.FromGUID(want.Function().GUID())} {
			got, err := file.Lookup(ref, want.Hash())
			if got, want := codectest.DescribeInstr(got), codectest.DescribeInstr(want); err != nil || got != want {
				t.Fatalf("looked up %s, %v; want %s", got, err, want)
			}
		}
	}
}

func TestGoldenFilesOfLLVM(t *testing.T) {
	for _, path := range llvmFiles(t) {
		data := oracle.ReadFile(t, path)
		got, want := codectest.Instr(t, data), codectest.Instr(t, oracle.ReadFile(t, strings.TrimSuffix(path, "data")+"text"))
		if got, want := codectest.InstrText(t, got), codectest.InstrText(t, want); got != want {
			t.Errorf("%s reads as\n%s", path, got)
		}
		checkLookups(t, data)
	}
}

func TestVersionsBeforeSummaries(t *testing.T) {
	for version, record := range map[uint64][]uint64{1: {7, 5, 6}, 2: {7, 2, 5, 6}, 3: {7, 2, 5, 6, 8}} {
		const header, name = 40, "sixsix" // the name makes the bucket a whole number of words
		bucket := instrwire.AppendWords([]byte{1, 0}, uint64(funcref.Name(name).GUID()), 6, 8*uint64(len(record)))
		bucket = instrwire.AppendWords(append(bucket, name...), record...)
		file := append(instrwire.AppendWords(nil, 0x8169666f72706cff, version, 5, 0, header+uint64(len(bucket))), bucket...)
		file = instrwire.AppendWords(file, 1, 1, header)
		codectest.InstrLines(t, codectest.Instr(t, file), name+"/7/2/5/6")
		checkLookups(t, file)
		opened, err := open(file)
		if err == nil {
			_, err = opened.Summary()
		}
		codectest.Rejected(t, err, serialize.ErrUnsupported, "stores no summary")
	}
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := profiletest.Instrs(&profiletest.Options{FrontEnd: rapid.Bool().Draw(t, "front end")}).Draw(t, "profile")
		codectest.Equal(t, codectest.Instr(t, codectest.Write(t, p, nil)), p)

		var losses codectest.Losses
		data := codectest.Write(t, p, &serialize.WriteOptions{IndexedVersion: rapid.IntRange(7, 14).Draw(t, "version"), OnLoss: losses.Add})
		if same := serialize.Fingerprint(codectest.Instr(t, data)) == serialize.Fingerprint(p); !same && len(losses) == 0 {
			t.Fatalf("version %d loses data in silence", data[8])
		}
		checkLookups(t, data)

		var stretched bytes.Buffer
		opts := instrindexed.Options{Version: int(data[8]), Stretch: rapid.IntRange(1, 3).Draw(t, "stretch")}
		err := instrindexed.Write(&stretched, (*instr.Handle)(p).Profile(), opts, nil)
		if err != nil || !bytes.Equal(stretched.Bytes(), data) {
			t.Fatalf("stretches of %d buckets give other bytes, and %v", opts.Stretch, err)
		}
	})
}

func TestStoredSummaries(t *testing.T) {
	const lines = ":csir/f/1/2/70/3/f/0x1000000000000001/1/9"
	p := codectest.InstrOf(t, lines)
	file, err := open(write(t, lines, 0))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := file.Summary(); err != nil || !reflect.DeepEqual(got, p.Summary()) || got.TotalCount != 73 {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := file.ContextSummary(); err != nil || !reflect.DeepEqual(got, p.ContextSummary()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestUniformityNeedsVersion14(t *testing.T) {
	var b profile.InstrBuilder
	b.AddFlags(profile.InstrIR)
	b.AddRecord(funcref.Name("kernel"), 1, 4, 2).SetUniformity([]byte{0xfd})
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	data := codectest.Write(t, p, nil)
	if codectest.Equal(t, codectest.Instr(t, data), p); data[8] != 14 {
		t.Errorf("version %d", data[8])
	}
	var losses codectest.Losses
	codectest.Write(t, p, &serialize.WriteOptions{IndexedVersion: 13, OnLoss: losses.Add})
	losses.Mention(t, "uniformity")
}

func TestWriterRefusals(t *testing.T) {
	p := codectest.Instr(t, codectest.Lines(":ir/f/1/1/1/1/2/1/1/V:1"))
	for _, version := range []int{-1, 6, 15} {
		if err := serialize.Write(io.Discard, p, &serialize.WriteOptions{IndexedVersion: version}); !errors.Is(err, serialize.ErrUnsupported) {
			t.Errorf("version %d: got %v", version, err)
		}
	}
	split := p.Rename(func(funcref.Ref) funcref.Ref { return funcref.Name("a\x01b") }, nil)
	if err := serialize.Write(io.Discard, split, nil); !errors.Is(err, serialize.ErrUnrepresentable) {
		t.Errorf("got %v", err)
	}
}

func TestLargeFileThroughAPipeAndFromManyGoroutines(t *testing.T) {
	var b profile.InstrBuilder
	for i := range uint64(3000) {
		b.AddRecord(funcref.Name(fmt.Sprint("f", i)), i, i, 1).AddSite(profile.ValueCallTarget, profile.InstrValue{Target: funcref.Name("f0"), Count: i})
	}
	p, err := b.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	r, w := io.Pipe()
	go func() { w.CloseWithError(serialize.Write(w, p, nil)) }()
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	codectest.Equal(t, codectest.Instr(t, data), p)
	file, err := open(data)
	if err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	for records := range slices.Chunk(slices.Collect(p.Records()), 500) {
		wg.Go(func() {
			for _, want := range records {
				if got, err := file.LookupAll(want.Function()); err != nil || codectest.DescribeInstr(got[0]) != codectest.DescribeInstr(want) {
					t.Errorf("%v: %v", want.Function(), err)
				}
			}
		})
	}
	wg.Wait()
}

func TestLookupErrors(t *testing.T) {
	a, b := codectest.Twins()
	file, err := open(write(t, ":ir/"+a+"/1/1/1/"+b+"/1/1/2/f/1/1/3", 0))
	if err != nil {
		t.Fatal(err)
	}
	for want, ref := range map[error]funcref.Ref{
		funcref.ErrNotFound: funcref.Name("g"), funcref.ErrAmbiguous: funcref.FromGUID(funcref.Name(a).GUID()), profile.ErrHashMismatch: funcref.Name("f"),
	} {
		if _, err := file.Lookup(ref, 9); !errors.Is(err, want) {
			t.Errorf("%v: got %v, want %v", ref, err, want)
		}
	}
	if r, err := file.Lookup(funcref.Name(b), 1); err != nil || r.Counters()[0] != 2 {
		t.Errorf("got %v, %v", r.Counters(), err)
	}
	_, err = open([]byte(codectest.Lines(":ir/f/1/1/1")))
	codectest.Rejected(t, err, serialize.ErrUnsupported, "no index")
}

func TestBadFiles(t *testing.T) {
	const bucket, table = 520, 592
	const record = bucket + 2 + 24 + 3
	file := write(t, ":ir/foo/1/1/1", 13)
	for _, test := range []struct {
		offset int
		word   uint64
		cause  error
		phrase string
	}{
		{24, 1, serialize.ErrUnsupported, "not by MD5"},
		{32, 8, serialize.ErrMalformed, "overlaps the header"},
		{32, 1 << 40, serialize.ErrTruncated, "ends before its hash table"},
		{table, 3, serialize.ErrMalformed, "no power of two"},
		{table, 1 << 50, serialize.ErrTruncated, "buckets cannot fit"},
		{table + 8, 0, serialize.ErrMalformed, "more than the 0 names"},
		{table + 8, 1 << 60, serialize.ErrMalformed, "fewer than"},
		{record + 8, 0, serialize.ErrMalformed, "has no counters"},
		{record + 8, 1 << 61, serialize.ErrMalformed, "overruns"},
	} {
		bad := slices.Clone(file)
		binary.LittleEndian.PutUint64(bad[test.offset:], test.word)
		codectest.Rejected(t, read(bad), test.cause, test.phrase)
	}
}

// lookUp returns the error of looking up f, if it is about the file.
func lookUp(data []byte) error {
	file, err := open(data)
	if err == nil {
		_, err = file.Summary()
	}
	if err == nil {
		if _, err = file.LookupAll(funcref.Name("f")); errors.Is(err, funcref.ErrNotFound) {
			return nil
		}
	}
	return err
}

func TestDamage(t *testing.T) {
	file := write(t, ":ir/:temporal_prof_traces/1/1/1/f/f/1/1/1/$1/1/2/0/1/1/f:1/2/1/1/V:1", 14)
	codectest.Damage(t, file, func(data []byte) error {
		if err := lookUp(data); err != nil {
			_ = codectest.Positioned(t, err)
		}
		return read(data)
	})
}

func FuzzIndexed(f *testing.F) {
	for _, path := range llvmFiles(f) {
		f.Add(oracle.ReadFile(f, path))
	}
	f.Add(write(f, codectest.RichInstr, 14))
	f.Fuzz(func(t *testing.T, data []byte) {
		codectest.RewriteInstr(t, data)
		if err := lookUp(data); err != nil {
			_ = codectest.Positioned(t, err)
		}
	})
}
