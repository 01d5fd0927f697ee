package branchweight_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	bw "github.com/pgokit/pgokit/branchweight"
)

func TestValueProfileNodeJoinsRepeats(t *testing.T) {
	const promoted = bw.AlreadyPromoted
	type values = []bw.ValueCount
	for name, c := range map[string]struct {
		kind        bw.ValueKind
		given, want values
	}{
		"known targets add up": {bw.ValueCallTarget, values{{7, 2}, {8, 3}, {7, 2}}, values{{7, 4}, {8, 3}}},
		"unknown ones do not":  {bw.ValueCallTarget, values{{0, 2}, {8, 3}, {0, 2}}, values{{8, 3}, {0, 2}}},
		"unknown loses a tie":  {bw.ValueVTable, values{{0, 3}, {9, 3}, {8, 3}}, values{{8, 3}, {9, 3}, {0, 3}}},
		"size 0 is a size":     {bw.ValueMemOpSize, values{{0, 2}, {8, 3}, {0, 1}}, values{{0, 3}, {8, 3}}},
		"a mark stays":         {bw.ValueCallTarget, values{{7, 2}, {7, promoted}}, values{{7, promoted}}},
		"a sum is no mark":     {bw.ValueCallTarget, values{{7, 2}, {7, promoted - 1}}, values{{7, promoted - 1}}},
	} {
		got, _ := bw.ValueProfileNode(bw.ValueProfile{Kind: c.kind, Total: 9, Values: c.given}).ValueProfile()
		if got.Total != 9 || !slices.Equal(got.Values, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestNoNodeRepeatsAValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		operands := []bw.Operand{
			bw.StringOperand(bw.TagValueProfile),
			bw.IntOperand(32, rapid.Uint64Range(0, 2).Draw(t, "kind")),
			bw.IntOperand(64, rapid.Uint64().Draw(t, "total")),
		}
		for range rapid.IntRange(1, 6).Draw(t, "values") {
			operands = append(operands,
				bw.IntOperand(64, rapid.Uint64Range(0, 2).Draw(t, "value")),
				bw.IntOperand(64, rapid.Uint64().Draw(t, "count")))
		}
		given := bw.NewNode(operands...)
		clone, original := given.Split(1, 3)
		made := []bw.Node{given.Scale(2, 3), clone, original, bw.MergeCalls(given, given)}
		if promotions, rest := bw.Promote(given, nil); len(promotions) > 0 {
			made = append(made, rest)
		}
		for _, node := range made {
			p, _ := node.ValueProfile()
			seen := map[uint64]bool{}
			for _, v := range p.Values {
				if seen[v.Value] {
					t.Fatalf("%v gives %v", given, node)
				}
				seen[v.Value] = true
			}
		}
	})
}
