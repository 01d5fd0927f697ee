package perfdata_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/codec/perfdata"
	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
)

var clock = recordtest.Event{Type: recordtest.Software, Config: recordtest.CPUClock}

func readWith(data []byte, visit func(*recording.Sample) error) (*recording.Facts, error) {
	whole := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	return perfdata.Read(source.New(bytes.NewReader(data), source.Limits{MaxSize: 1 << 28}), whole, visit)
}

// read describes each sample as "file#ID+offset", with whatever else it has.
func read(data []byte) (samples []string, facts *recording.Facts, err error) {
	facts, err = readWith(data, func(s *recording.Sample) error {
		samples = append(samples, recordtest.Describe(s))
		return nil
	})
	return samples, facts, err
}

func mapping(path string, start uint64, id ...byte) recording.Mapping {
	return recording.Mapping{Start: start, End: start + 0x1000, Offset: 0x200, File: &recording.File{Path: path, BuildID: id}}
}

// family is a process with a thread, and a child that runs another program.
func family(r *recordtest.Recording) *recordtest.Recording {
	r.Events = []recordtest.Event{{Type: recordtest.Software, Config: recordtest.PageFaults}, clock}
	r.Events[1].Callers = true
	r.Events[1].Registers = 1<<1 | 1<<8
	sample := func(process uint32, ip uint64) {
		r.Add(recordtest.Sample{Event: 1, Process: process, IP: ip, Callers: []uint64{ip, 9}, Registers: [24]uint64{1: 5, 8: ip}})
	}
	r.Map(1, mapping("/a", 0x1000, 0xaa))
	r.Fork(1, 11, 1)
	r.Fork(2, 2, 1)
	sample(2, 0x1001)
	r.Add(recordtest.Sample{Process: 2, IP: 0x1002})
	r.EndRound()
	r.Exec(2)
	sample(2, 0x1003)
	r.Map(2, mapping("/b", 0x1000))
	sample(2, 0x1004)
	r.Exit(1, 1)
	sample(1, 0x1005)
	r.Exit(1, 11)
	sample(1, 0x1006)
	r.Lose(3)
	return r
}

func TestEveryForm(t *testing.T) {
	want := func(id string) (samples []string) {
		for i, place := range []string{"/a#" + id + "+201", "?+1003", "/b#+204", "/a#" + id + "+205", "?+1006"} {
			ip := []string{"1001", "1003", "1004", "1005", "1006"}[i]
			samples = append(samples, fmt.Sprintf("%s every 100000 nanoseconds callers [%s 9] r1=5 r8=%[2]s", place, ip))
		}
		return samples
	}
	for name, c := range map[string]struct {
		data []byte
		id   string
	}{
		"file":            {family(&recordtest.Recording{}).File(), "aa"},
		"old file":        {family(&recordtest.Recording{Old: true}).File(), "aa" + strings.Repeat("00", 19)},
		"compressed file": {family(&recordtest.Recording{Compressed: true}).File(), "aa"},
		"pipe":            {family(&recordtest.Recording{}).Pipe(), ""},
		"compressed pipe": {family(&recordtest.Recording{Compressed: true, BuildIDsInMaps: true}).Pipe(), "aa"},
	} {
		samples, facts, err := read(c.data)
		if err != nil {
			t.Fatal(name, err)
		}
		if diff := cmp.Diff(want(c.id), samples); diff != "" || facts.Lost != 3 || facts.OtherEvents != 1 || len(facts.Files) != 2 {
			t.Errorf("%s: %+v\n%s", name, facts, diff)
		}
	}
}

func TestRecordsAreOrderedByTime(t *testing.T) {
	r := &recordtest.Recording{Events: []recordtest.Event{clock}, Time: 100}
	r.Add(recordtest.Sample{Process: 1, IP: 0x1001})
	r.EndRound()
	r.Time = 50 // another processor's buffer
	r.Map(1, mapping("/a", 0x1000))
	r.Time = 200
	r.Map(1, mapping("/b", 0x800))
	r.EndRound()
	r.Add(recordtest.Sample{Process: 1, IP: 0x1001})
	r.Add(recordtest.Sample{Process: 1, IP: 0x1801})
	samples, _, err := read(r.File())
	const period = " every 100000 nanoseconds"
	if diff := cmp.Diff([]string{"/a#+201" + period, "/b#+a01" + period, "/a#+a01" + period}, samples); diff != "" {
		t.Error(err, diff)
	}
}

func TestBranchRecordsAreTheBestEvent(t *testing.T) {
	r := &recordtest.Recording{Events: []recordtest.Event{clock, {Branches: true, Period: 4000, Frequency: true}}}
	r.Add(recordtest.Sample{IP: 1})
	r.Add(recordtest.Sample{Event: 1, IP: 2, Kernel: true, Branches: []recording.Branch{{From: 3, To: 4}}})
	samples, _, err := read(r.File())
	if diff := cmp.Diff([]string{"kernel ?+2 every 250000 nanoseconds branches [{3 4}]"}, samples); diff != "" {
		t.Error(err, diff)
	}
}

func TestAFileThatWasReplacedMatchesNeitherBuild(t *testing.T) {
	r := &recordtest.Recording{Events: []recordtest.Event{clock}}
	r.Map(1, mapping("/a", 0x1000, 1))
	r.Map(2, mapping("/a", 0x1000, 2))
	if _, facts, err := read(r.File()); err != nil || len(facts.Files[0].BuildID) == 1 {
		t.Errorf("got %v, %v", facts.Files[0], err)
	}
}

func TestRefusals(t *testing.T) {
	good := family(&recordtest.Recording{}).File()
	changed := func(offset int, word uint64) []byte {
		data := bytes.Clone(good)
		binary.LittleEndian.PutUint64(data[offset:], word)
		return data
	}
	faults := &recordtest.Recording{Events: []recordtest.Event{{Type: recordtest.Software, Config: recordtest.PageFaults}}}
	faults.Add(recordtest.Sample{})
	for _, c := range []struct {
		data   []byte
		cause  error
		phrase string
	}{
		{changed(48, 0), fault.ErrTruncated, "did not finish"},
		{changed(72, 1<<24), fault.ErrUnsupported, "--threads"},
		{[]byte("2ELIFREP........"), fault.ErrUnsupported, "big-endian"},
		{faults.File(), fault.ErrUnsupported, "cpu-clock"},
	} {
		_, _, err := read(c.data)
		codectest.Rejected(t, err, c.cause, c.phrase)
	}
	for n := len("PERFILE2"); n < len(good); n++ {
		_, _, err := read(good[:n])
		codectest.Rejected(t, err, fault.ErrTruncated, fmt.Sprint("offset ", n))
	}
}

func TestDamage(t *testing.T) {
	for _, data := range [][]byte{family(&recordtest.Recording{}).File(), family(&recordtest.Recording{Compressed: true}).Pipe()} {
		for i := range data {
			for _, change := range []byte{1, 0x80} {
				damaged := bytes.Clone(data)
				damaged[i] ^= change
				if _, _, err := read(damaged); err != nil {
					_ = codectest.Positioned(t, err)
				}
			}
		}
	}
}

func TestMemoryDoesNotFollowLength(t *testing.T) {
	allocated := func(rounds int) uint64 {
		r := &recordtest.Recording{Events: []recordtest.Event{clock}}
		for range rounds {
			for range 1000 {
				r.Add(recordtest.Sample{IP: 1})
			}
			r.EndRound()
		}
		data := r.File()
		return codectest.Allocated(func() {
			if _, err := readWith(data, func(*recording.Sample) error { return nil }); err != nil {
				t.Fatal(err)
			}
		})
	}
	if short, long := allocated(10), allocated(100); long > short*3/2 {
		t.Errorf("ten times the samples allocate %d bytes, not %d", long, short)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(family(&recordtest.Recording{}).File())
	f.Add(family(&recordtest.Recording{Old: true}).Pipe())
	f.Add(family(&recordtest.Recording{Compressed: true}).Pipe())
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, _, err := read(data); err != nil {
			_ = codectest.Positioned(t, err)
		}
	})
}
