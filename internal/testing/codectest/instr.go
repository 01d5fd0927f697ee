package codectest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// RichInstr is a text profile, for [Lines], with each part that text can hold.
const RichInstr = ":ir/:entry_first/:temporal_prof_traces/1/1/1/main,a.c;g,f,/" +
	"a.c;g/2/1/30/" +
	"f/1/2/70/0/$2/0x5/0x80/" +
	"f/9/1/0/" +
	"main/1234567/3/1/100/4294967296/3/0/2/3/f:70/a.c;g:30/** External Symbol **:2/0/1/1/2/8:90/0:10/2/1/2/_ZTV1A:60/_ZTV1B:40"

// Instr reads an instrumentation profile that must be valid.
func Instr[Data string | []byte](t T, data Data) *profile.Instr {
	t.Helper()
	p, err := serialize.ReadInstr(bytes.NewReader([]byte(data)), nil)
	if err != nil {
		t.Fatalf("reading an instrumentation profile: %v", err)
	}
	return p
}

// InstrOf is [Instr] for a text in the notation of [Lines].
func InstrOf(t T, lines string) *profile.Instr {
	t.Helper()
	return Instr(t, Lines(lines))
}

// InstrText returns an instrumentation profile as text.
func InstrText(t T, p *profile.Instr) string {
	t.Helper()
	return string(Write(t, p, &serialize.WriteOptions{Format: serialize.InstrText}))
}

// InstrLines fails the test unless the text of p, without comments and blank
// lines, is want in the notation of [Lines].
func InstrLines(t T, p *profile.Instr, want string) {
	t.Helper()
	lines := slices.DeleteFunc(strings.Split(InstrText(t, p), "\n"), func(line string) bool {
		return line == "" || line[0] == '#'
	})
	if got := strings.Join(lines, "/"); got != want {
		t.Fatalf("the profile is\n\t%s\nwant\n\t%s", got, want)
	}
}

// DescribeInstr spells out all that a record holds, so that records of different
// profiles can be compared.
func DescribeInstr(r profile.InstrRecord) string {
	text := fmt.Sprint(r.Function(), r.Hash(), r.ContextSensitive(), r.Mark(), r.Counters(),
		fmt.Sprintf("%x/%x", r.Bitmap(), r.Uniformity()))
	for kind := range profile.ValueVTable + 1 {
		for _, values := range r.Sites(kind) {
			text += fmt.Sprint(" ", kind, values)
		}
	}
	return text
}

// MergeInstr merges files, which it calls "0", "1" and so on. It fails the test
// if the reverse order gives another profile, other losses or another error.
func MergeInstr[Data string | []byte](t T, files ...Data) (*profile.Instr, Losses, error) {
	t.Helper()
	var merged [2]*profile.Instr
	var losses [2]Losses
	var errs [2]error
	for pass, order := range [...]iter.Seq2[int, Data]{slices.All(files), slices.Backward(files)} {
		m := serialize.NewMerger[*profile.Instr](&serialize.MergeOptions{OnLoss: losses[pass].Add})
		for i, file := range order {
			_ = m.Add(context.Background(), strconv.Itoa(i), 1, bytes.NewReader([]byte(file))) // Result repeats the error
		}
		merged[pass], _, errs[pass] = m.Result(context.Background())
	}
	if a, b := fmt.Sprint(losses[0], errs[0]), fmt.Sprint(losses[1], errs[1]); a != b {
		t.Fatalf("one order reports\n%s\nand the other\n%s", a, b)
	}
	Equal(t, merged[1], merged[0])
	return merged[0], losses[0], errs[0]
}

// RewriteInstr is like [Rewrite] for instrumentation profiles.
func RewriteInstr(t T, data []byte) {
	t.Helper()
	p, err := serialize.ReadInstr(bytes.NewReader(data), &serialize.ReadOptions{MaxSize: 1 << 20})
	if err != nil {
		_ = Positioned(t, err)
		return
	}
	for _, format := range []serialize.Format{serialize.InstrText, serialize.InstrIndexed} {
		if file, exact := writeOrRefuse(t, p, format); len(file) > 0 {
			if back := Instr(t, file); exact {
				Equal(t, back, p)
			}
		}
	}
}

// writeOrRefuse returns a profile's bytes, which are none after a refusal, and
// whether nothing was lost.
func writeOrRefuse(t T, p profile.Profile, format serialize.Format) (file []byte, exact bool) {
	t.Helper()
	var out bytes.Buffer
	var losses Losses
	err := serialize.Write(&out, p, &serialize.WriteOptions{Format: format, OnLoss: losses.Add})
	if err != nil && (!errors.Is(err, serialize.ErrUnrepresentable) || out.Len() > 0) {
		t.Fatalf("%v, after %d bytes", err, out.Len())
	}
	return out.Bytes(), len(losses) == 0
}

// Mention fails the test unless there is one loss for each phrase, which it holds.
func (l Losses) Mention(t T, phrases ...string) {
	t.Helper()
	says := func(loss profile.Loss, phrase string) bool { return strings.Contains(loss.String(), phrase) }
	if !slices.EqualFunc(l, phrases, says) {
		t.Fatalf("the losses are\n%swant %q", l, phrases)
	}
}

// Rejected fails the test unless err is [Positioned], has the cause and holds the phrase.
func Rejected(t T, err, cause error, phrase string) {
	t.Helper()
	if !errors.Is(err, cause) || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("the error is %v; want %v, with %q", err, cause, phrase)
	}
	_ = Positioned(t, err)
}
