package perfscript_test

import (
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/codec/perfscript"
	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
)

func read(text string) (string, error) {
	var samples []string
	_, err := perfscript.Read(source.New(strings.NewReader(text), source.Limits{}), func(s *recording.Sample) error {
		samples = append(samples, recordtest.Describe(s))
		return nil
	})
	return strings.Join(samples, "; "), err
}

const (
	mapA = "PERF_RECORD_MMAP2 7/7: [0x55000(0x1000) @ 0x1000 fe:00 104 385]: r-xp /bin/my app\n"
	mapB = "PERF_RECORD_MMAP2 8/8: [0x55000(0x1000) @ 0 <abcd>]: r-xp /b\n"
	inA  = "/bin/my app#+1010"
)

var forms = map[string]struct{ text, want string }{
	"addresses":              {mapA + "     55010\n  ffffffff81000000\n", inA + "; kernel ?+ffffffff81000000"},
	"default":                {mapA + "  my app 2     7 [001] 12.500:   1000 cpu-clock:u:      55010 a::b(int)+0x10 (/bin/my app)\n", inA + " every 1000 nanoseconds"},
	"bare fields":            {mapA + mapB + " 7 55010 add\n my app 7 100000 55010\n 7 7f0000000000\n", inA + "; " + inA + "; ?+7f0000000000"},
	"a symbol like a number": {mapA + " 55010 add\n", inA},
	"events":                 {mapA + "a 7 1.5: 1 page-faults: 55020\na 7 1.6: 9 cycles:u: 55010\na 7 1.7: 1 cpu-clock: 55020\n", inA},
	"processes":              {mapA + mapB + " 7/9  55010\n 8/8  55010\n", inA + "; /b#abcd+10"},
	"a child":                {mapA + "PERF_RECORD_COMM exec: b:8/8\n" + mapB + "PERF_RECORD_FORK(9:9):(7:7)\n 9  55010\n", inA},
	"an exec":                {mapA + "PERF_RECORD_MMAP2 7/7: [0x55000(0x1000) @ 0 <abcd>]: r-xp /b\n   55010\n", "/b#abcd+10"},
	"old maps":               {"PERF_RECORD_MMAP 7/7: [0x400000(0x1000) @ 0]: x /c\nPERF_RECORD_MMAP 7/7: [0x400000(0x1000) @ 0]: r /d\n 400001\n", "/c#+1"},
	"registers":              {mapA + " 7 55010 ABI:2    AX:0x5 FLAGS:0x246   R15:0xf \n", inA + " r0=5 r9=246 r23=f"},
	"branches":               {mapA + "# a comment\n3\n   55010 0x1/0x2/P/-/-/0/  0x3(/x/y)/0x4(/x/y)/M/-/-/0 \n", inA + " times 3 branches [{1 2} {3 4}]"},
	"a chain":                {mapA + "a 7 1.5: 1 cycles:\n\t 1010 f (inlined)\n\t 1010 g (/bin/my app)\n\t 1999 main (/bin/my app)\n\n", inA},
	"old chains":             {mapA + "a 7 1.5: 1 cycles:\n\t 55010 g (/bin/my app)\na 7 1.6: 1 cycles:\n\t 55010 g (/bin/my app)\n", inA + "; " + inA},
	"a chain and branches":   {mapA + "2\n\t 1010\n\t 1999\n 0x1/0x55010/P/-/-/0\n", inA + " times 2 branches [{1 55010}]"},
}

func TestForms(t *testing.T) {
	for name, c := range forms {
		texts := codectest.AsSaved(c.text)
		texts["as it is"] = c.text
		for change, text := range texts {
			if got, err := read(text); got != c.want || err != nil {
				t.Errorf("%s, %s: got %q, %v, want %q", name, change, got, err, c.want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		text   string
		cause  error
		phrase string
	}{
		{mapA + mapB + "   55010\n", fault.ErrUnsupported, "pid"},
		{mapA + "\t 1010\n\n", fault.ErrUnsupported, "--hide-call-graph"},
		{mapA + " 55010 0x1/0x2\n", fault.ErrMalformed, "line 2"},
		{"PERF_RECORD_MMAP2 7/7: [0x55\n", fault.ErrMalformed, "no map"},
		{mapA + "   55010\n   550", fault.ErrTruncated, "line 3"},
		{mapA + " 55010 f (/a)\n 55010 f (/", fault.ErrTruncated, "line 3"},
		{mapA + " 55010 0x1/0x2/P/-/-/0\n 55010 0x1/0x2/P", fault.ErrTruncated, "line 3"},
		{mapA + " 55010 ABI:2 AX:0x1 BX:0x2\n 55010 ABI:2 AX:0x1", fault.ErrTruncated, "line 3"},
		{"some words\n", fault.ErrMalformed, "--show-mmap-events"},
	} {
		_, err := read(c.text)
		codectest.Rejected(t, err, c.cause, c.phrase)
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range forms {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := read(text); err != nil {
			_ = codectest.Positioned(t, err)
		}
	})
}
