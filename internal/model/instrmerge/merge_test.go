package instrmerge_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/instrmerge"
	"github.com/pgokit/pgokit/internal/parallel"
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

		"a repeated value":            {"f/1/1/1/1/1/1/3/8:1/4:1/8:2", "f/1/1/1/1/1/1/2/8:3/4:1", []string{"repeated: 0: f: a site lists"}},
		"a repeated target":           {"f/1/1/1/1/0/1/2/f:1/f:2", "f/1/1/1/1/0/1/1/f:3", []string{"(1 repeats"}},
		"size 0 is no unknown target": {"f/1/1/1/1/1/1/2/8:1/0:1", "f/1/1/1/1/1/1/2/0:1/8:1", nil},
		"a lone count may be larger":  {"f/1/2/1/" + hotMark, "f/1/2/1/" + hotMark, nil},
		"values saturate": {
			"f/1/1/1/1/1/1/1/8:" + hotMark + " + f/1/1/1/1/1/1/1/8:1", "f/1/1/2/1/1/1/1/8:" + hotMark, []string{"stopped at their largest"},
		},
		"a mark beats zeros": {"f/1/2/" + warmMark + "/0 + f/1/1/0", "f/1/2/" + warmMark + "/0", []string{"dropped 1 counters"}},
		"flags are united":   {":ir/:entry_first + :csir", ":csir/:entry_first", nil},
		"traces are kept":    {":temporal_prof_traces/1/5/2/f + :temporal_prof_traces/1/1/1/f", ":temporal_prof_traces/2/6/1/f,/2/f,", nil},
	} {
		t.Run(name, func(t *testing.T) {
			files := strings.Split(codectest.Lines(strings.ReplaceAll(test.inputs, " + ", "/+")), "+")
			merged, losses, err := codectest.MergeInstr(t, files...)
			if err != nil {
				t.Fatal(err)
			}
			codectest.InstrLines(t, merged, test.want)
			losses.Mention(t, test.losses...)

			var inputs []*profile.Instr
			for _, file := range files {
				inputs = append(inputs, codectest.Instr(t, file))
			}
			checkEveryPath(t, merged, inputs...)
		})
	}
}

func TestCountersPlacedInDifferentWaysDoNotMix(t *testing.T) {
	const record = "/f/1/2/250/12375"
	placements := []string{"", "/:entry_first", "/:instrument_loop_entries", "/:entry_first/:instrument_loop_entries"}
	for _, a := range placements {
		for _, b := range placements {
			_, _, err := codectest.MergeInstr(t, codectest.Lines(":ir"+a+record), codectest.Lines(":ir"+b+record))
			mix, refused := errors.AsType[*profile.MixError](err)
			if refused != (a != b) || refused && mix.Inputs[0] == mix.Inputs[1] {
				t.Errorf("%q with %q: got %v", a, b, err)
			}
		}
	}
	// Its flag would relabel the other's counters.
	_, _, err := codectest.MergeInstr(t, ":ir\n:entry_first\n", codectest.Lines(":ir"+record))
	if !errors.Is(err, profile.ErrIncompatible) {
		t.Errorf("with an input that has only the flag: got %v", err)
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

// checkEveryPath merges the inputs under thresholds that take each path with little
// data, directly and through stages. All must give want, and the same losses.
func checkEveryPath(t codectest.T, want *profile.Instr, inputs ...*profile.Instr) {
	t.Helper()
	var reports []string
	for _, tuning := range []instrmerge.Tuning{{}, {Probes: 1, Shards: 1}, {Batch: 1, Shards: 4}} {
		for _, add := range []func(*instrmerge.Merger, string, *instr.Profile){addDirectly, addStaged} {
			sum := &instrmerge.Merger{Tuning: tuning}
			parallel.For(len(inputs), 2, func(_, i int) { add(sum, fmt.Sprint(i), (*instr.Handle)(inputs[i]).Profile()) })
			var losses []loss.Loss
			got, err := sum.Result(3, func(l loss.Loss) { losses = append(losses, l) })
			if err != nil {
				t.Fatalf("%+v: %v", tuning, err)
			}
			codectest.Equal(t, (*profile.Instr)(got), want)
			reports = append(reports, fmt.Sprint(losses))
		}
	}
	if reports = slices.Compact(reports); len(reports) > 1 {
		t.Fatalf("the losses differ: %q", reports)
	}
}

func addDirectly(to *instrmerge.Merger, name string, p *instr.Profile) { to.AddProfile(name, 1, p) }

func addStaged(to *instrmerge.Merger, name string, p *instr.Profile) {
	stage := to.NewStage()
	stage.AddProfile(name, 1, p)
	to.Absorb(stage)
	header := p.Header
	header.Symbols = nil // the stage has brought them
	header.VTables = nil
	to.AddHeader(name, 1, &header, p.Traits())
}

func TestEveryPathGivesOneResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		profiles := rapid.SliceOfN(profiletest.Instrs(nil), 1, 4).Draw(t, "profiles")
		var inputs []profile.Input[*profile.Instr]
		for _, p := range profiles {
			inputs = append(inputs, profile.Input[*profile.Instr]{Profile: p})
		}
		want, err := profile.Merge(t.Context(), inputs, nil)
		if err != nil {
			t.Fatal(err)
		}
		checkEveryPath(t, want, profiles...)
	})
}

func TestACounterIsUniformOnlyIfItIsInEveryInput(t *testing.T) {
	kernel := func(uniformity byte, bitmap ...byte) *profile.Instr {
		var b profile.InstrBuilder
		r := b.AddRecord(funcref.Name("kernel"), 1, 0, 0, 0, 0)
		r.SetUniformity([]byte{uniformity})
		r.SetBitmap(bitmap)
		p, err := b.Build(nil)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	checkEveryPath(t, kernel(0b11110001), kernel(0b11110011), kernel(0b11110101))
	checkEveryPath(t, kernel(0b11110001, 7), kernel(0b11110011, 7), kernel(0b11110101)) // of two shapes
}

func TestCoverageDoesNotMixWithCounts(t *testing.T) {
	for _, coverage := range []string{":ir/:single_byte_coverage/f/1/2/1/1", ":ir/:single_byte_coverage"} {
		_, _, err := codectest.MergeInstr(t, codectest.Lines(":ir/f/1/2/10/1"), codectest.Lines(coverage))
		if mix, ok := errors.AsType[*profile.MixError](err); !ok || mix.Inputs != [2]string{"0", "1"} {
			t.Errorf("got %v", err)
		}
		if _, err := codectest.InstrOf(t, coverage).Overlap(codectest.InstrOf(t, ":ir/f/1/2/10/1"), nil); err != nil {
			t.Errorf("they cannot be compared: %v", err)
		}
	}
}

func TestRepeatsAtALargeSite(t *testing.T) {
	site := ":ir/f/1/1/1/1/1/1/40"
	for i := range 40 {
		site += fmt.Sprintf("/%d:1", i%37)
	}
	_, losses, _ := codectest.MergeInstr(t, codectest.Lines(site))
	losses.Mention(t, "(3 repeats")
}

func TestSitesAgainstAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sums := make([]instrmerge.SiteSum, 1)
		sum := &sums[0]
		want := map[uint64]uint64{}
		for _, value := range rapid.SliceOfN(rapid.Uint64Range(0, 40), 0, 200).Draw(t, "values") {
			sum.Add(instr.MemOpSize, instr.Site{{Value: value, Count: 3}}, 2)
			want[value] += 6
			if value%7 == 0 {
				instrmerge.Compact(sums)
			}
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
