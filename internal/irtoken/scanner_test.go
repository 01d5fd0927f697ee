package irtoken

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTokens(t *testing.T) {
	type token struct {
		kind Kind
		text string
	}
	want := []token{
		{Label, "ret"}, {Label, `"a b"`}, {Local, `%"x;"`}, {Equals, "="}, {Word, "-1.5"}, {Global, "@f.1"}, {Open, "<"},
		{String, `"\"`}, {Close, ")"}, {Comma, ","}, {MetaName, `!pr\6Ff`}, {Bang, "!"}, {Word, "0"}, {Hash, "#1"}, {Other, "/"},
	}
	var got []token
	s := At("ret:\"a b\": %\"x;\"=-1.5 ; c\r@f.1/* \" */<\"\\\"),!pr\\6Ff\t!0#1/;", 0)
	for ; s.Kind != EOF; s.Next() {
		got = append(got, token{s.Kind, s.Text()})
	}
	if !slices.Equal(got, want) || s.Err != nil {
		t.Errorf("got %v, %v", got, s.Err)
	}
}

func TestSkip(t *testing.T) {
	s := At("a ({[<\")\" ; )\n /* ) */ / >]}) b c", 0)
	s.Skip()
	s.Skip()
	if s.Expect("b"); !s.Is("c") || s.Peek().Kind != EOF || s.Err != nil {
		t.Errorf("at %q, with %v", s.Text(), s.Err)
	}
}

func TestFirstErrorEndsTheText(t *testing.T) {
	for text, want := range map[string]Error{
		`a "b`:   {2, "this string is never closed", true},
		`a ("b)`: {3, "this string is never closed", true},
		`a /* b`: {2, "this comment is never closed", true},
		`a (b`:   {2, "this bracket is never closed", true},
		`a (] c`: {3, "expected ')', found ']'", false},
		`a b c`:  {4, `expected ',', found "c"`, false},
		`a b  `:  {3, "expected ',', but the text ends", true},
	} {
		s := At(text, 0)
		s.Skip()
		s.Skip()
		if s.Expect(","); s.Kind != EOF || *s.Err != want {
			t.Errorf("%s: got %+v", text, s.Err)
		}
	}
}

func TestQuoteRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := string(rapid.SliceOf(rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte(`\"4a`)))).Draw(t, "text"))
		quoted := string(AppendQuote(nil, text))
		if s := At(quoted, 0); s.Text() != quoted || Unquote(quoted) != text || strings.Contains(quoted, "\n") {
			t.Fatalf("%q is quoted as %s", text, quoted)
		}
	})
	if got := Unquote(`\zz\41\4`); got != `\zzA\4` {
		t.Errorf("got %s", got)
	}
}

func TestNumber(t *testing.T) {
	for text, valid := range map[string]bool{"": false, "-1": false, "1a": false, "4294967296": false, "04294967295": true} {
		if n, ok := Number(text); ok != valid || ok && n != 1<<32-1 {
			t.Errorf("%q gives %d, %v", text, n, ok)
		}
	}
}

// NextNotable yields the tokens that Next does, less some that are plain operands.
func TestNextNotable(t *testing.T) {
	pieces := []string{" ", " ", " ", ",", ", ", "ptr", "align", "add", "phi", "i32", "icmp", "7", "%x", "%", ":", "=", "!prof", "\n", `"`}
	rapid.Check(t, func(t *rapid.T) {
		text := "first " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40).Draw(t, "pieces"), "")
		for fast, slow := At(text, 0), At(text, 0); fast.Kind != EOF; {
			fast.NextNotable()
			for slow.Next(); slow.Start < fast.Start; slow.Next() {
				next := slow.Peek().Kind
				plain := slow.Is("ptr") || slow.Is("align") || slow.Kind == Word && strings.ContainsAny(slow.Text(), "37") ||
					slow.Kind == Comma && next != MetaName || slow.Kind == Local && next != Equals
				if !plain {
					t.Fatalf("%q was passed over in %q", slow.Text(), text)
				}
			}
			if fast.Kind != slow.Kind || fast.End != slow.End || fast.PrevEnd != slow.PrevEnd {
				t.Fatalf("got %+v, want %+v", fast, slow)
			}
		}
	})
	s := At("store i32 7, ptr %x, align 4, !prof !0 ;"+strings.Repeat("long ", 200)+"\nret", 0)
	if s.NextNotable(); s.Start != len("store i32 7, ptr %x, align 4") || At(s.Source, strings.Index(s.Source, ";")).Kind != Word {
		t.Errorf("stopped at %d", s.Start)
	}
}
