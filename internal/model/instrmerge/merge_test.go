package instrmerge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
)

const (
	hotMark, warmMark, maxCount = "18446744073709551615", "18446744073709551614", "18446744073709551613"
	unknown                     = "** External Symbol **"
)

func TestInstrMergeRules(t *testing.T) {
	for name, test := range map[string]struct {
		inputs, want string
		losses       []string
	}{
		"counters add":           {"f/1/2/1/2 + f/1/2/10/20 + f/2/1/5", "f/1/2/11/22/f/2/1/5", nil},
		"sums stop below marks":  {"f/1/1/" + maxCount + " + f/1/1/1", "f/1/1/" + maxCount, []string{"stopped at their largest"}},
		"the heavier shape wins": {"f/1/1/5 + f/1/2/2/2 + f/1/2/1/1", "f/1/2/3/3", []string{"dropped 1 counters (total count 5)"}},
		"a tie goes to fewer":    {"f/1/1/4 + f/1/2/2/2", "f/1/1/4", []string{"dropped 2 counters"}},
		"hot beats warm":         {"f/1/1/" + warmMark + " + f/1/1/" + hotMark, "f/1/1/" + hotMark, nil},
		"counts beat a mark":     {"f/1/1/" + hotMark + " + f/1/1/3", "f/1/1/3", []string{"hot or warm mark"}},
		"bitmaps are united":     {"f/1/1/1/$1/1 + f/1/1/1/$1/4", "f/1/1/2/$1/0x5", nil},
		"bitmaps of two lengths": {"f/1/1/1/$1/1 + f/1/1/2/$2/4/4", "f/1/1/3/$2/0x4/0x4", []string{"dropped 1 bitmap bytes"}},
		"sites of two numbers":   {"f/1/1/1/1/1/1/1/8:1 + f/1/1/2/1/1/2/0/1/4:2", "f/1/1/3/1/1/2/0/1/4:2", []string{"dropped 1 memop-size sites"}},
		"sites on one side":      {"f/1/1/1/1/1/1/1/8:1 + f/1/1/2", "f/1/1/3/1/1/1/1/8:1", nil},
		"unknown targets pair by rank": {
			"f/1/1/1/1/0/1/2/" + unknown + ":1/" + unknown + ":20 + f/1/1/1/1/0/1/2/" + unknown + ":300/f:1",
			"f/1/1/2/1/0/1/3/" + unknown + ":320/f:1/" + unknown + ":1", nil,
		},
		"counters placed otherwise": {":ir/:entry_first/f/1/1/1 + :ir/f/1/1/2", ":ir/:entry_first/f/1/1/3", []string{`"0" has entry-first counters, and "1" plain ones`}},
		"flags are united":          {":ir/:entry_first + :csir", ":csir/:entry_first", nil},
		"traces are kept":           {":temporal_prof_traces/1/5/2/f + :temporal_prof_traces/1/1/1/f", ":temporal_prof_traces/2/6/1/f,/2/f,", nil},
	} {
		t.Run(name, func(t *testing.T) {
			merged, losses, err := codectest.MergeInstr(t, strings.Split(codectest.Lines(strings.ReplaceAll(test.inputs, " + ", "/+")), "+")...)
			if err != nil {
				t.Fatal(err)
			}
			codectest.InstrLines(t, merged, test.want)
			losses.Mention(t, test.losses...)
		})
	}
}

func TestInstrMergeInShardsAndByWeight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lossless := true
		merge := func(inputs ...profile.Input[*profile.Instr]) profile.Input[*profile.Instr] {
			merged, err := profile.Merge(t.Context(), inputs, &profile.MergeOptions{OnLoss: func(profile.Loss) { lossless = false }})
			if err != nil {
				t.Fatal(err)
			}
			return profile.Input[*profile.Instr]{Profile: merged}
		}
		var in [3]profile.Input[*profile.Instr]
		for i := range in {
			in[i].Profile = profiletest.Instrs(&profiletest.Options{Basic: true}).Draw(t, "profile")
		}
		if whole, sharded := merge(in[:]...), merge(merge(in[2], in[0]), in[1]); lossless {
			codectest.Equal(t, sharded.Profile, whole.Profile)
		}
		codectest.Equal(t, merge(profile.Input[*profile.Instr]{Profile: in[0].Profile, Weight: 3}).Profile, merge(in[0], in[0], in[0]).Profile)
	})
}

func TestSitesAgainstAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sum instrmerge.SiteSum
		want := map[uint64]uint64{}
		for _, value := range rapid.SliceOfN(rapid.Uint64Range(0, 40), 0, 200).Draw(t, "values") {
			sum.Add(instr.MemOpSize, instr.Site{{Value: value, Count: 3}}, 2)
			want[value] += 6
		}
		site := sum.Take()
		isWrong := func(v instr.Value) bool { return want[v.Value] != v.Count }
		if len(site) != len(want) || slices.ContainsFunc(site, isWrong) {
			t.Fatalf("got %v, want %v", site, want)
		}
	})
}

// The hashes of one function all want the same slot of a merger's table.
func TestManyHashesOfOneFunction(t *testing.T) {
	var text string
	for hash := range 100 {
		text += fmt.Sprintf("f\n%d\n1\n1\n", hash)
	}
	merged, _, _ := codectest.MergeInstr(t, text, string(codectest.Write(t, codectest.Instr(t, text), nil)))
	if s := merged.Summary(); s.NumFunctions != 100 || s.TotalCount != 200 {
		t.Errorf("%+v", s)
	}
}
