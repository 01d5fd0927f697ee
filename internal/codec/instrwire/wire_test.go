package instrwire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

func TestGoldenBlock(t *testing.T) {
	data := AppendBlock(nil, [][]instr.Site{nil, {{}, {{Value: 8, Count: 90}}}})
	if want := AppendWords(nil, 40|1<<32, 1|2<<32, 1<<8, 8, 90); !bytes.Equal(data, want) {
		t.Fatalf("got  %x\nwant %x", data, want)
	}
	var b Block
	end, err := b.Read(data, 0, 0, Order{})
	sizes := b[instr.MemOpSize]
	site, _ := Order{}.AppendValues(nil, sizes.Values(data), 1)
	if err != nil || end != len(data) || !bytes.Equal(sizes.Lengths(data), []byte{0, 1}) || !slices.Equal(site, instr.Site{{Value: 8, Count: 90}}) {
		t.Errorf("read %v up to %d: %v", b, end, err)
	}
	for name, bad := range map[string][]byte{
		"short": data[:4], "cut": data[:32], "an odd size": AppendWords(nil, 9), "an unknown kind": AppendWords(nil, 16|1<<32, 3),
		"too many sites": AppendWords(nil, 16|1<<32, 1<<63),
	} {
		if _, err := b.Read(bad, 0, 100, Order{}); !strings.HasPrefix(fmt.Sprint(err), "offset 100") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestGoldenOrder(t *testing.T) {
	data := []byte{1, 0, 0, 0, 0, 0, 0, 0}
	for order, want := range map[Order]string{{}: "1 1 1", {Big: true}: "100 1000000 100000000000000"} {
		if got := fmt.Sprintf("%x %x %x", order.Uint16(data), order.Uint32(data), order.Uint64(data)); got != want {
			t.Errorf("%+v: got %s", order, got)
		}
	}
}

func TestNames(t *testing.T) {
	want := []funcref.Ref{funcref.Name("f"), funcref.Name("main"), funcref.Name("g")}
	data := AppendNames(append(AppendNames(nil, want[:2]), 0, 0, 0), want[2:])
	read := func(data []byte, limit int) ([]funcref.Ref, error) {
		return ReadNames(cursor.New(data, 0), source.New(nil, source.Limits{MaxNameLength: limit}), 0, 1)
	}
	if got, err := read(data, 4); err != nil || !slices.EqualFunc(got, want, funcref.Ref.Equal) {
		t.Errorf("got %v, %v", got, err)
	}
	for cause, data := range map[error][]byte{fault.ErrLimit: data, fault.ErrTruncated: data[:3], fault.ErrMalformed: {1, 2, 0, 0}} {
		if _, err := read(data, 3); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
	}
}

func TestLastBinaryIDNeedsNoPadding(t *testing.T) {
	data := append(AppendWords(AppendPadded(AppendWords(nil, 3), "abc"), 2), "de"...)
	if got, err := ReadBinaryIDs(cursor.New(data, 0)); err != nil || !slices.Equal(got, []string{"abc", "de"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ReadBinaryIDs(cursor.New(make([]byte, 8), 0)); !errors.Is(err, fault.ErrMalformed) {
		t.Errorf("an empty ID gives %v", err)
	}
}

func TestVersionWord(t *testing.T) {
	version, flags, err := SplitVersion(uint64(10|instr.IR|FlagMemProf|1<<40), 8, "raw", 4, 11)
	var lost string
	if flags = KeepKnown(flags, func(l loss.Loss) { lost = l.Detail }); version != 10 || flags != instr.IR || err != nil || lost != "unknown flags 0x10000000000" {
		t.Error(version, flags, err, lost)
	}
	if _, _, err := SplitVersion(12, 8, "raw", 4, 11); !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
