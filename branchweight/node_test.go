package branchweight_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func parseNode(t rapid.TB, text string) branchweight.Node {
	t.Helper()
	node, err := branchweight.ParseNode(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return node
}

func TestGoldenNodeText(t *testing.T) {
	for want, node := range map[string]branchweight.Node{
		``:    branchweight.ValueProfileNode(branchweight.ValueProfile{Total: 5}),
		`!{}`: branchweight.NewNode(),
		`!{!"branch_weights", i32 -1, i32 0, i32 2147483647}`: branchweight.WeightsNode([]uint32{math.MaxUint32, 0, math.MaxInt32}),
		`!{!"function_entry_count", i64 -1}`:                  branchweight.EntryCountNode(branchweight.NoEntryCount),
		`!{!"function_entry_count", i64 7, i64 2, i64 9}`:     branchweight.EntryCountNode(7, 9, 2, 9),
		`!{!"unknown", !"a\22}\0A\\\FF"}`:                     branchweight.UnknownNode("a\"}\n\\\xff"),
		`!{!"VP", i32 0, i64 9, i64 5, i64 -1, i64 1, i64 4, i64 -2, i64 4}`: branchweight.ValueProfileNode(branchweight.ValueProfile{
			Total:  9,
			Values: []branchweight.ValueCount{{math.MaxUint64 - 1, 4}, {1, 4}, {5, branchweight.AlreadyPromoted}},
		}),
		`!{null, null, !{}, i1 false, i8 256, i8388608 18446744073709551615}`: branchweight.NewNode(
			branchweight.Operand{}, branchweight.NodeOperand(branchweight.Node{}), branchweight.NodeOperand(branchweight.NewNode()),
			branchweight.IntOperand(0, 0), branchweight.IntOperand(8, 256), branchweight.IntOperand(1<<30, math.MaxUint64)),
	} {
		text, _ := node.MarshalText()
		if appended, _ := node.AppendText([]byte("x")); string(text) != want || string(appended) != "x"+want {
			t.Errorf("got %s and %s, want %s", text, appended, want)
		}
		back := branchweight.UnknownNode("stale")
		if err := back.UnmarshalText(text); err != nil || !cmp.Equal(back, node) {
			t.Errorf("%s reads back as %v, %v", text, back, err)
		}
	}
}

// spellings pairs operands with the way that LLVM prints them.
var spellings = [][2]string{
	{"i32 010", "i32 10"}, {"i32 4294967295", "i32 -1"}, {"i8 -128", "i8 -128"}, {"i32 -0", "i32 0"},
	{"i1 1", "i1 true"}, {"i1 true", "i1 true"}, {"i1 false", "i1 false"}, {"i64 zeroinitializer", "i64 0"},
	{"i32 u0x1F", "i32 31"}, {"i32 s0x10", "i32 -16"}, {"i32 s0x01", "i32 -1"}, {"i32 s0x0", "i32 0"},
	{"i64 s0x8000000000000000", "i64 -9223372036854775808"}, {"i128 5", "i128 5"},
	{"i32 add (i32 1, i32 sub nsw (i32 0, i32 3))", "i32 -2"}, {"i8 xor (i8 5, i8 -1)", "i8 -6"},
	{"i8 trunc (i32 257 to i8)", "i8 1"}, {"i32 bitcast (i32 4 to i32)", "i32 4"}, {"i32 ptrtoint (ptr null to i32)", "i32 0"},
	{"i32  undef", "i32 undef"}, {"i32 poison", "i32 poison"}, {"double 1.000000e+00", "double 1.000000e+00"},
	{"<2 x i32> ; c\n <i32 1, i32 2>", "<2 x i32> <i32 1, i32 2>"}, {"ptr @v", "ptr @v"},
	{"i32 ptrtoint (ptr @v to i32)", "i32 ptrtoint (ptr @v to i32)"},
	{"i32 add (i32 ptrtoint (ptr @v to i32), i32 1)", "i32 add (i32 ptrtoint (ptr @v to i32), i32 1)"},
	{`! "\62\\\q\4"`, `!"b\\\\q\\4"`}, {"!DIExpression()", "!DIExpression()"}, {"! 0", "!0"}, {"null /* c */", "null"},
}

func TestParseNodeSpellings(t *testing.T) {
	older := [][2]string{
		{"i32 mul (i32 6, i32 7)", "i32 42"}, {"i32 and (i32 6, i32 3)", "i32 2"}, {"i32 or (i32 6, i32 3)", "i32 7"},
		{"i32 zext (i8 -1 to i32)", "i32 255"}, {"i32* null", "i32* null"}, {"i32 (i8)* @f", "i32 (i8)* @f"},
	}
	for _, pair := range slices.Concat(spellings, older) {
		if got := parseNode(t, "distinct !{"+pair[0]+"}").Operand(0).String(); got != pair[1] {
			t.Errorf("%s prints as %s, want %s", pair[0], got, pair[1])
		}
	}
}

func TestNodeSpellingsAgainstLLVM(t *testing.T) {
	var operands []string
	for _, pair := range spellings {
		operands = append(operands, pair[0])
	}
	text := "!{" + strings.Join(operands, ", ") + "}"
	module := oracle.TempFile(t, "m.ll", "@v = global i8 0\n!keep = !{!0}\n!0 = distinct "+text)
	printed := string(oracle.Run(t, "opt-22", "-S", module))
	if want := "!0 = distinct " + parseNode(t, text).String() + "\n"; !strings.Contains(printed, want) {
		t.Errorf("we print\n%sLLVM prints\n%s", want, printed)
	}
}

func TestIntegerLiteralsAgainstBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.SampledFrom([]uint{1, 8, 32, 63, 64, 65, 128}).Draw(t, "width")
		literal := new(big.Int).Lsh(big.NewInt(rapid.Int64Range(-3, 3).Draw(t, "high")), rapid.UintRange(0, 130).Draw(t, "shift"))
		literal.Add(literal, big.NewInt(rapid.Int64Range(-2, 2).Draw(t, "low")))
		modulus := new(big.Int).Lsh(big.NewInt(1), width)
		wrapped := new(big.Int).Mod(literal, modulus)
		fits := wrapped.IsUint64() && literal.Cmp(modulus) < 0 && new(big.Int).Lsh(literal, 1).Cmp(new(big.Int).Neg(modulus)) >= 0
		want := wrapped.And(wrapped, new(big.Int).SetUint64(math.MaxUint64)).Uint64()

		operand := parseNode(t, fmt.Sprintf("!{i%d %v}", width, literal)).Operand(0)
		if got, ok := operand.Uint64(); !ok || got != want || operand.Truncated() == fits || operand.Bits() != int(width) {
			t.Fatalf("i%d %v is %d, truncated %v; want %d, %v", width, literal, got, operand.Truncated(), want, !fits)
		}
	})
}

func TestParseNodeErrors(t *testing.T) {
	for text, offset := range map[string]int{
		``: 0, `{}`: 0, `!`: 1, `!{`: 2, `!{i32}`: 5, `!{i32 1,}`: 8, `!{i32 1 i32 2}`: 8, `!{i32 1.5}`: 6, `!{i32 true}`: 6,
		`!{i32 -}`: 6, `!{i0 0}`: 2, `!{"tag"}`: 2, `!{!tag}`: 6, `!{!}`: 3, `!{!"tag}`: 3, `!{} x`: 4, `!{ptr (]}`: 7,
	} {
		var node branchweight.Node
		err := node.UnmarshalText([]byte(text + " "))
		if syntax, ok := errors.AsType[*branchweight.SyntaxError](err); !ok || syntax.Offset != offset || !node.IsZero() {
			t.Errorf("%s: got %v, %v; want an error at %d", text, node, err, offset)
		}
	}
}

func TestParseNodeSurvivesDeepNesting(t *testing.T) {
	const depth = 200_000
	for _, text := range []string{
		strings.Repeat("!{", depth) + strings.Repeat("}", depth),
		"!{" + strings.Repeat("i8 add (i8 1, ", depth) + "i8 1" + strings.Repeat(")", depth) + "}",
	} {
		if parseNode(t, text).String() != text {
			t.Errorf("%.20s... prints differently", text)
		}
	}
}

func TestNodeAccessors(t *testing.T) {
	for text, want := range map[string]string{
		`!{!"branch_weights", i64 4294967297, i8 -1}`:   "weights [1 255]",
		`!{!"branch_weights", !"expected", i32 1}`:      "weights [1] expected",
		`!{!"branch_weights", !"other", i32 1}`:         "weights [1]",
		`!{!"branch_weights", !"expected"}`:             "",
		`!{!"branch_weights", i32 1, null}`:             "",
		`!{!"branch_weights"}`:                          "",
		`!{!"function_entry_count", i64 5}`:             "entry 5",
		`!{!"function_entry_count", i64 -1}`:            "",
		`!{!"synthetic_function_entry_count", i64 5}`:   "",
		`!{!"VP", i32 2, i64 9, i64 1, i64 3}`:          "values {2 9 [{1 3}]}",
		`!{!"VP", i32 2, i64 9, i64 1, i64 3, i64 4}`:   "",
		`!{!"VP", i64 4294967296, i64 9, i64 1, i64 3}`: "",
	} {
		node := parseNode(t, text)
		var got []string
		if weights, ok := node.Weights(); ok {
			got = append(got, fmt.Sprint("weights ", weights))
		}
		if node.IsExpected() {
			got = append(got, "expected")
		}
		if count, ok := node.EntryCount(); ok {
			got = append(got, fmt.Sprint("entry ", count))
		}
		if values, ok := node.ValueProfile(); ok {
			got = append(got, fmt.Sprint("values ", values))
		}
		if strings.Join(got, " ") != want || node.Operand(-1).Kind() != branchweight.OperandNull {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func FuzzParseNode(f *testing.F) {
	for _, pair := range spellings {
		f.Add(`!{!"branch_weights", !{}, ` + pair[0] + "}")
	}
	f.Fuzz(func(t *testing.T, text string) {
		node, err := branchweight.ParseNode(text)
		if err != nil {
			if syntax, ok := errors.AsType[*branchweight.SyntaxError](err); !ok || syntax.Offset > len(text) {
				t.Fatalf("bad error: %v", err)
			}
			return
		}
		if back := parseNode(t, node.String()); !back.Equal(node) {
			t.Fatalf("%v reads back as %v", node, back)
		}
	})
}

func TestNoWeightsGiveNoNode(t *testing.T) {
	if measured, hinted := branchweight.WeightsNode(nil), branchweight.ExpectedNode(nil); !measured.IsZero() || !hinted.IsZero() {
		t.Errorf("got %v and %v", measured, hinted)
	}
}
