package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// parse runs the arguments of a command that has the flags -f and -v.
func parse(stdin string, args ...string) (o *Opener, in Inputs, err error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	o = NewOpener(flags, strings.NewReader(stdin))
	flags.Bool("v", false, "")
	flags.Func("f", "", o.Lines(in.AddLine))
	operands, err := o.Parse(args)
	if err != nil {
		return o, nil, err
	}
	for _, path := range operands {
		in.Add(path, 1)
	}
	err = o.ReadLists()
	return o, in, err
}

func TestFlagsStandAnywhere(t *testing.T) {
	o, in, err := parse("", "a", "-v", "-", "--max-size=2k", "b", "--", "-v")
	if got := fmt.Sprint(in); err != nil || got != "[{a 1} {- 1} {b 1} {-v 1}]" || o.MaxSize != 2048 {
		t.Errorf("got %s, %d, %v", got, o.MaxSize, err)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"1": 1, "7B": 7, "500M": 500 << 20, "8GiB": 8 << 30, "2tb": 2 << 40,
		"": 0, "0": 0, "-1": 0, "M": 0, "1.5G": 0, "1MM": 0, "1P": 0, "9000000T": 0,
	} {
		if got, err := parseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d, %v", text, got, err)
		}
	}
}

func TestListsAsSaved(t *testing.T) {
	const list = "# inputs\na b\n3,c,d\ne,f\n"
	saved := codectest.AsSaved(list)
	saved["CR"] = strings.ReplaceAll(list, "\n", "\r")
	for how, text := range saved {
		if _, in, err := parse(text, "-f", "-"); err != nil || fmt.Sprint(in) != "[{a b 1} {c,d 3} {e,f 1}]" {
			t.Errorf("%s: got %v, %v", how, in, err)
		}
	}
}

func TestBadLists(t *testing.T) {
	for text, want := range map[string]string{
		"a\n0,b\n":                  "-:2: expected WEIGHT,FILE",
		"1.5,b\n":                   "-:1: expected WEIGHT,FILE",
		"a\x00b\x00":                "NUL",
		strings.Repeat("a\n", 1000): "larger than 1024 bytes",
	} {
		// The limit holds although it comes later.
		if _, _, err := parse(text, "-f", "-", "--max-size=1K"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

func TestStandardInputIsReadOnce(t *testing.T) {
	for _, args := range [][]string{{"-", "-"}, {"-f", "-", "-"}, {"-f", "-", "-f", "-"}} {
		o, in, err := parse("a\n", args...)
		if err == nil {
			_, err = o.Files(t.Context(), in, Output{Path: Stdio}, io.Discard)
		}
		if !errors.Is(err, errStdinTwice) {
			t.Errorf("%q: got %v", args, err)
		}
	}
}

func TestReadFromStandardInput(t *testing.T) {
	o, _, _ := parse("f:1:1\n")
	if s, err := Read[*profile.Sample](t.Context(), o, o.ReadOptions(Stdio, nil)); err != nil || s.Len() != 1 {
		t.Errorf("got %v", err)
	}
	o, _, _ = parse("f:1:1\n", "--max-size=3")
	if _, err := Read[profile.Profile](t.Context(), o, o.ReadOptions(Stdio, nil)); !errors.Is(err, serialize.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestResponseFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"outer": "-o 'a b'\r\n\t@inner  \"c'd\"e\n",
		"inner": codectest.AsSaved("x\ny\n")["UTF-16LE"],
		"self":  "@self @self",
		"both":  "expanded",
		"@both": "",
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	got, err := ExpandResponseFiles([]string{"merge", "@outer", "@absent", "@both", "@"})
	if want := []string{"merge", "-o", "a b", "x", "y", "c'de", "@absent", "@both", "@"}; !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ExpandResponseFiles([]string{"@self"}); err == nil || !strings.Contains(err.Error(), "itself") {
		t.Errorf("got %v", err)
	}
}

// Any words come back from a response file in which each byte is escaped.
func FuzzSplitWords(f *testing.F) {
	f.Add(`a\ b 'c "d' "e\"" \`)
	f.Fuzz(func(t *testing.T, text string) {
		words := splitWords(text)
		if os.PathSeparator == '\\' {
			return
		}
		var escaped []byte
		for _, word := range words {
			for _, c := range []byte(word) {
				escaped = append(escaped, '\\', c)
			}
			escaped = append(escaped, '\n')
		}
		if again := splitWords(string(escaped)); !slices.Equal(again, words) {
			t.Errorf("%q became %q", words, again)
		}
	})
}

func TestLossesTakeFewLines(t *testing.T) {
	var out strings.Builder
	log := NewLossLog(&out, "warning:")
	for range 1000 {
		log.Add(profile.Loss{Kind: profile.LossCut, Count: 1, Detail: "two\nlines"})
	}
	log.Close()
	if got := out.String(); strings.Count(got, "\n") != linesPerKind+1 || !strings.HasSuffix(got, "cut: and 995 more\n") {
		t.Errorf("got %q", got)
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	const name = "é\x1b]0;\a\n\x7f\u009b\u202e"
	var out strings.Builder
	Complain(&out, "p", &fs.PathError{Op: "open", Path: name, Err: errors.New("\xff\r")})
	if want := `p: open "é\x1b]0;\a\n\x7f\u009b\u202e": \xff\r` + "\n"; out.String() != want {
		t.Errorf("got %s", &out)
	}

	out.Reset()
	var back string
	err := errors.Join(WriteJSON(&out, name), json.Unmarshal([]byte(out.String()), &back))
	if err != nil || back != name || strings.ContainsFunc(strings.TrimSuffix(out.String(), "\n"), IsControl) {
		t.Errorf("got %q, %v", &out, err)
	}
	if plain := `C:\été 1\"a"`; Printable(plain) != plain {
		t.Errorf("got %s", Printable(plain))
	}
}
