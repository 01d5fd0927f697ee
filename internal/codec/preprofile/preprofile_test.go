package preprofile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/callgraph"
	"github.com/pgokit/pgokit/internal/source"
)

const clean = header + "\nmain.f\nmain.a\n1 991\nB\na\n0 5\na\ny\n20 5\na\nz\n-1 5\na\nz\n9 5\na\nz\n10 5\nb\na\n0 -2\n"

func read(text string, onLoss loss.Func) (*callgraph.Graph, error) {
	return Read(source.New(strings.NewReader(text), source.Limits{}), onLoss)
}

func rewrite(t *testing.T, text string) (string, []loss.Loss) {
	t.Helper()
	var losses []loss.Loss
	g, err := read(text, func(l loss.Loss) { losses = append(losses, l) })
	var out strings.Builder
	if err == nil {
		err = Write(&out, g)
	}
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return out.String(), losses
}

func TestGoldenTextAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\uFEFF" + clean,
		"UTF-16":          utf16,
		"no last newline": strings.TrimSuffix(clean, "\n"),
		"blank lines":     "\n" + strings.ReplaceAll(clean, "\n", "\n\n") + " \n\n\n",
		"padded numbers":  strings.ReplaceAll(clean, " 5\n", " 5\t \n"),
		"trailing spaces": strings.ReplaceAll(clean, "\n", " \t \n"),
	} {
		if got, losses := rewrite(t, text); got != clean || losses != nil {
			t.Errorf("%s: got %q, %v", name, got, losses)
		}
	}
}

func TestLosses(t *testing.T) {
	got, losses := rewrite(t, header+"\na\nb\n1 1\nc\nd\n1 2\n")
	if got != header+"\nc\nd\n1 2\na\nb\n1 1\n" || len(losses) != 1 || losses[0].Kind != loss.Unstored {
		t.Errorf("out of order: got %q, %v", got, losses)
	}
	spaced := header + "\na\nb \n1 1\n"
	if got, losses = rewrite(t, spaced); got != spaced || len(losses) != 1 || !strings.Contains(losses[0].Detail, "line 3") {
		t.Errorf("space after a name: got %q, %v", got, losses)
	}
}

func TestRepeatsAreFolded(t *testing.T) {
	const (
		empty = header + "\n"
		file  = empty + "a\nb\n1 2\n" + header + "\nb\n1 1\n" // a function may have any name
		twice = empty + "a\nb\n1 4\n" + header + "\nb\n1 2\n"
	)
	for _, text := range []string{file + file, empty + file + empty + empty + file + empty + empty} {
		got, losses := rewrite(t, text)
		if got != twice || len(losses) != 1 || !strings.Contains(losses[0].Detail, "repeat") {
			t.Errorf("%q: got %q, %v", text, got, losses)
		}
	}

	many := strings.Repeat(clean, 5000)
	var g *callgraph.Graph
	allocations := testing.AllocsPerRun(1, func() { g, _ = read(many, nil) })
	if g == nil || g.Edges()[0].Weight != 5000*991 {
		t.Fatalf("got %v", g)
	}
	// Each header is first tried as a line of numbers, which makes an error.
	if allocations > 5*5000 {
		t.Errorf("%v allocations for 7 distinct edges", allocations)
	}
}

func TestErrors(t *testing.T) {
	for _, test := range []struct {
		text  string
		cause error
		line  int
	}{
		{"\n", fault.ErrEmpty, 1},
		{"mode: count\n", fault.ErrUnknownFormat, 1},
		{magic + "V2\n", fault.ErrUnsupported, 1},
		{header + "\na\n", fault.ErrTruncated, 2},
		{header + "\na\nb\n", fault.ErrTruncated, 3},
		{header + "\na\nb\n1\n", fault.ErrMalformed, 4},
		{header + "\na\nb\n1 2 3\n", fault.ErrMalformed, 4},
		{header + "\na\n\n1 9223372036854775808\n", fault.ErrMalformed, 4},
		{header + "\na\n" + header + "\nb\nc\n1 1\n", fault.ErrMalformed, 4},
		{header + "\n\na\n\n1 2\n", fault.ErrMalformed, 5},
		{header + "\na \nb\n1 2 \n", fault.ErrMalformed, 2},
	} {
		_, err := read(test.text, nil)
		if at, ok := errors.AsType[*fault.ReadError](err); !ok || !errors.Is(err, test.cause) || at.Line != test.line {
			t.Errorf("%q: got %v, want %v at line %d", test.text, err, test.cause, test.line)
		}
	}
	failing := io.MultiReader(strings.NewReader(clean), iotest.ErrReader(io.ErrClosedPipe))
	if _, err := Read(source.New(failing, source.Limits{}), nil); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("failing reader: %v", err)
	}
}

func TestNamesSurviveOrAreRefused(t *testing.T) {
	names := rapid.OneOf(rapid.StringOf(rapid.RuneFrom([]rune(" \t\r\n1-a\x00"))),
		rapid.SampledFrom([]string{"", "1 2", header, strings.Repeat("x", 65535), strings.Repeat("x", 65536)}))
	rapid.Check(t, func(t *rapid.T) {
		var b callgraph.Builder
		bad := false
		for i := range rapid.IntRange(0, 3).Draw(t, "edges") {
			caller, callee := names.Draw(t, "caller"), names.Draw(t, "callee")
			bad = bad || !Holds(caller) || !Holds(callee)
			b.Add(callgraph.Key{Caller: b.ID(caller), Callee: b.ID(callee), Offset: int64(i)}, callgraph.Product(rapid.Int64().Draw(t, "weight"), 1))
		}
		var out strings.Builder
		if err := Write(&out, b.Graph(nil)); bad {
			if !errors.Is(err, fault.ErrUnrepresentable) || out.Len() > 0 {
				t.Fatalf("got %v after %d bytes", err, out.Len())
			}
		} else if g, err := read(out.String(), nil); err != nil || !g.Equal(b.Graph(nil)) {
			t.Fatalf("%q reads back as %v, %v", out.String(), g, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Add(header + "\n\n\n0 1\n\na \r\n\nb\n1 2")
	f.Fuzz(func(t *testing.T, text string) {
		g, err := read(text, nil)
		if err != nil {
			if _, ok := errors.AsType[*fault.ReadError](err); !ok {
				t.Fatalf("untyped error: %v", err)
			}
			return
		}
		var out strings.Builder
		if errors.Is(Write(&out, g), fault.ErrUnrepresentable) {
			return
		}
		if again, err := read(out.String(), nil); err != nil || !again.Equal(g) {
			t.Fatalf("%q reads back as %v, %v", out.String(), again, err)
		}
	})
}
