package callgrind_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/codec/callgrind"
	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/internal/testing/codectest"
)

func read(text string) (*callgrind.Trace, error) {
	return callgrind.Read(source.New(strings.NewReader(text), source.Limits{}), func(path string) bool { return path == "/a" })
}

const output = `# callgrind format
positions: instr line
events: Dr Ir
ob=(1) /lib
fn=(1) start
0x90 1 0 7
cob=(2) /a
calls=2 0x10 3
* * 0 999
ob=(2)
fn=(2) f(int)
0x10 3 1 2
+4 +1 0 2
jcnd=1/2 +8 *
* *
+2 * 0 1
cob=(1)
calls=1 0x95 0
* * 0 5
calls=1 -6 0
* * 0 5
-6 * 0 1
+1 *
totals: 1 13
`

func TestRead(t *testing.T) {
	want := &callgrind.Trace{
		Counts:    map[uint64]uint64{0x10: 3, 0x14: 2, 0x16: 1},
		Jumps:     map[recording.Branch]uint64{{To: 0x10}: 2, {From: 0x14, To: 0x1c}: 1, {From: 0x16}: 1, {From: 0x16, To: 0x10}: 1},
		Elsewhere: map[string]uint64{"/lib": 7},
	}
	for change, text := range codectest.AsSaved(output) {
		got, err := read(text)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n%s", change, err, diff)
		}
	}
	if !callgrind.Matches([]byte(output)) || callgrind.Matches([]byte("# captured on: today")) {
		t.Error("the format is not told from perf script's")
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		old, new string
		cause    error
		phrase   string
	}{
		{"instr line", "line", fault.ErrUnsupported, "--dump-instr=yes"},
		{"jcnd=1/2 +8 *\n", "", fault.ErrUnsupported, "--collect-jumps=yes"},
		{"totals: 1 13\n", "", fault.ErrTruncated, "line 23"},
		{"+4 +1", "+x +1", fault.ErrMalformed, "line 13"},
		{"calls=2 0x10 3", "calls=2", fault.ErrMalformed, "a target"},
	} {
		_, err := read(strings.Replace(output, c.old, c.new, 1))
		codectest.Rejected(t, err, c.cause, c.phrase)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(output)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(text); err != nil {
			_ = codectest.Positioned(t, err)
		}
	})
}
