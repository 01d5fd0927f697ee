package instrmerge_test

import (
	"errors"
	"io"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/serialize"
)

func TestTextForARelease(t *testing.T) {
	const callsStatic = "/main/1/1/1/1/0/1/1/a.c"
	for name, test := range map[string]struct {
		release     int
		lines, want string
		losses      []string
	}{
		"static functions": {release: 17, lines: ":ir/a.c;f/1/1/1" + callsStatic + ";f:1", want: ":ir/a.c:f/1/1/1" + callsStatic + ":f:1"},
		"only a target":    {release: 17, lines: ":ir" + callsStatic + ";f:1", want: ":ir" + callsStatic + ":f:1"},
		"a method":         {release: 17, lines: ":ir/a.m;-[A b:]/1/1/1", want: ":ir/a.m:-[A b:]/1/1/1"},
		"in a path":        {release: 17, lines: ":ir/a;b.c:f/1/1/1"},
		"the front end":    {release: 17, lines: "a;b/1/1/1"},
		"either is found":  {release: 18, lines: ":ir/a.c:g/1/1/1/a.c;f/1/1/1"},
		"both spellings":   {release: 18, lines: ":ir/a.c:f/1/1/2/a.c;f/1/1/1", want: ":ir/a.c;f/1/1/3"},

		"all of it": {release: 19, lines: codectest.RichInstr},
		"vtables": {
			release: 18, lines: ":ir/f/1/1/1/1/2/1/1/V:1", want: ":ir/f/1/1/1",
			losses: []string{"vtable names (1)", "vtable sites (1)"},
		},
		"bitmaps": {release: 17, lines: "f/1/1/1/$1/0x1", want: "f/1/1/1", losses: []string{"MC/DC bitmaps (1)"}},
		"traces":  {release: 16, lines: ":ir/:temporal_prof_traces/1/1/1/f,", want: ":ir", losses: []string{"traces (1)"}},
		"marks":   {release: 15, lines: ":ir/f/1/1/" + hotMark, want: ":ir", losses: []string{"hot or warm (1)"}},
		"Swift":   {release: 17, lines: "$a/1/1/1/$b/1/1/1", losses: []string{"$0 lines (1)"}},
	} {
		t.Run(name, func(t *testing.T) {
			if test.want == "" {
				test.want = test.lines
			}
			var losses codectest.Losses
			opts := &serialize.WriteOptions{Format: serialize.InstrText, LLVM: test.release, OnLoss: losses.Add}
			text := codectest.Write(t, codectest.InstrOf(t, test.lines), opts)
			codectest.Equal(t, codectest.Instr(t, text), codectest.InstrOf(t, test.want))
			losses.Mention(t, test.losses...)
		})
	}

	likeASize := codectest.InstrOf(t, "$1/1/1/1/$0/$2/1/1/1")
	err := serialize.Write(io.Discard, likeASize, &serialize.WriteOptions{Format: serialize.InstrText, LLVM: 17})
	if !errors.Is(err, serialize.ErrUnrepresentable) {
		t.Errorf("got %v", err)
	}
}

func TestCountersAreNotWrittenForAReleaseThatWouldMisreadThem(t *testing.T) {
	for flag, first := range map[string]int{":instrument_loop_entries": 20, ":single_byte_coverage": 18} {
		p := codectest.InstrOf(t, ":ir/"+flag+"/f/1/1/1")
		for llvm, want := range map[int]error{first - 1: serialize.ErrUnrepresentable, first: nil} {
			err := serialize.Write(io.Discard, p, &serialize.WriteOptions{Format: serialize.InstrText, LLVM: llvm})
			if !errors.Is(err, want) {
				t.Errorf("%s for LLVM %d: got %v, want %v", flag, llvm, err, want)
			}
		}
	}
}
