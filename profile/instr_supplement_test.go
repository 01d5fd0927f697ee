package profile_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
)

func TestSupplement(t *testing.T) {
	// Whatever follows, these make the hot threshold 1,000 in both profiles, and
	// the cold one of the samples at most 10.
	const (
		hotCounts  = "/zhot/1/2/900000/1000"
		hotSamples = "/zhot:1:1/ 1: 90000/ 2: 1000/ 3: 10"
		hot, warm  = "18446744073709551615", "18446744073709551614"
	)
	for name, test := range map[string]struct {
		counts, samples, want string
		opts                  profile.SupplementOptions
		losses                []string
	}{
		"hot, with its sites": {
			counts: ":ir/f/1/2/10/5/1/1/1/1/8:2", samples: "f:1:1/ 1: 1000",
			want: ":ir/f/1/2/2700000/1350000/1/1/1/1/8:540000",
		},
		"warm":            {counts: ":ir/f/1/2/10/5", samples: "f:1:1/ 1: 20", want: ":ir/f/1/2/60/30"},
		"cold in both":    {counts: ":ir/f/1/2/10/5", samples: "f:1:1/ 1: 0"},
		"not cold":        {counts: ":ir/f/1/2/21/5", samples: "f:1:1/ 1: 1000"},
		"too small":       {counts: ":ir/f/1/1/10", samples: "f:1:1/ 1: 1000"},
		"several records": {counts: ":ir/f/1/2/1/1/f/2/2/1/1", samples: "f:1:1/ 1: 1000"},
		"never ran":       {counts: ":ir/f/1/2/0/0", samples: "f:1:1/ 1: 1000", want: ":ir/f/1/2/" + hot + "/0"},
		"any zero is too many": {
			counts: ":ir/f/1/2/0/5", samples: "f:1:1/ 1: 20", want: ":ir/f/1/2/" + warm + "/5",
			opts: profile.SupplementOptions{MaxZeroShare: -1}, losses: []string{"marked hot or warm instead"},
		},
		"front end": {counts: "f/1/2/0/0", samples: "f:1:1/ 1: 1000", losses: []string{"no place for a hot or warm mark"}},
		"entries of copies add up": {
			counts: ":ir/f/1/2/0/0", samples: "g:1:1/ 1: f:600/  1: 600/ 2: f:600/  1: 600",
			want: ":ir/f/1/2/" + hot + "/0",
		},
		"an unknown inlinee counts for its caller": {
			counts: ":ir/f/1/2/0/0", samples: "f:1:1/ 1: 0/ 2: g:1/  1: 1000", want: ":ir/f/1/2/" + hot + "/0",
		},
		"static":          {counts: ":ir/a.c;f/1/2/0/0", samples: "f:1:1/ 1: 20", want: ":ir/a.c;f/1/2/" + warm + "/0"},
		"static, of old":  {counts: ":ir/a.c:f/1/2/0/0", samples: "f:1:1/ 1: 20", want: ":ir/a.c:f/1/2/" + warm + "/0"},
		"static, or not?": {counts: ":ir/a.c;f/1/2/0/0/b.c;f/1/2/0/0", samples: "f:1:1/ 1: 20", losses: []string{"several static"}},
	} {
		t.Run(name, func(t *testing.T) {
			var losses codectest.Losses
			opts := test.opts
			opts.ColdThreshold = 20
			opts.MinCounters = 2
			opts.OnLoss = losses.Add
			counts := codectest.InstrOf(t, test.counts+hotCounts)
			got := counts.Supplement(codectest.SampleOf(t, test.samples+hotSamples), &opts)
			if test.want == "" {
				test.want = test.counts
			}
			codectest.InstrLines(t, got, test.want+hotCounts)
			codectest.InstrLines(t, counts, test.counts+hotCounts)
			losses.Mention(t, test.losses...)
		})
	}
}

// randomPair returns the text of an instrumentation profile, and of samples of
// the same functions, with skewed counts.
func randomPair(random *rand.Rand) (counts, samples string) {
	const functions = 30
	// The MD5 sum of "a.c", as -funique-internal-linkage-names spells it.
	const unique = ".__uniq.189702194130118823156495581805298510048"
	countsSuffix := []string{"", unique}[random.IntN(2)]
	samplesSuffix := []string{"", unique}[random.IntN(2)]
	skewed := func() int { return random.IntN(1 << random.IntN(22)) }

	var c, s strings.Builder
	c.WriteString(":ir\n")
	for i := range functions - 5 {
		name := fmt.Sprint("f", i)
		if i%3 == 0 {
			name = "a.c;" + name + countsSuffix
		}
		size := 8 + random.IntN(8)
		fmt.Fprintf(&c, "%s\n1\n%d\n", name, size)
		limit := 1 + skewed()>>random.IntN(16)
		ranShare := random.Float64()
		for range size {
			if random.Float64() < ranShare {
				fmt.Fprintln(&c, random.IntN(limit))
			} else {
				fmt.Fprintln(&c, 0)
			}
		}
		fmt.Fprintf(&c, "1\n1\n1\n1\n8:%d\n", random.IntN(limit))
	}
	sampledName := func(i int) string {
		if i%3 == 0 {
			return fmt.Sprint("f", i, samplesSuffix)
		}
		return fmt.Sprint("f", i)
	}
	var body func(indent string)
	body = func(indent string) {
		for line := range 1 + random.IntN(3) {
			if len(indent) < 3 && random.IntN(3) == 0 {
				fmt.Fprintf(&s, "%s%d: %s:9\n", indent, line, sampledName(random.IntN(functions)))
				body(indent + " ")
			} else {
				fmt.Fprintf(&s, "%s%d: %d\n", indent, line, skewed())
			}
		}
	}
	for i := range functions {
		fmt.Fprintf(&s, "%s:9:%d\n", sampledName(i), skewed())
		body(" ")
	}
	return c.String(), s.String()
}

func TestSupplementEqualsLLVM(t *testing.T) {
	changed := 0
	const pairs = 20
	for seed := range uint64(pairs) {
		counts, samples := randomPair(rand.New(rand.NewPCG(seed, 0)))
		opts := &profile.SupplementOptions{ColdThreshold: seed % 2 * 100}
		out := filepath.Join(t.TempDir(), "out")
		oracle.Run(t, "llvm-profdata-22", "merge", "--text", "-o", out, oracle.TempFile(t, "counts", counts),
			"--supplement-instr-with-sample="+oracle.TempFile(t, "samples", samples),
			fmt.Sprint("--instr-prof-cold-threshold=", opts.ColdThreshold))
		want := oracle.ReadFile(t, out)
		p := codectest.Instr(t, counts)
		got := p.Supplement(codectest.Sample(t, samples), opts)
		if text := codectest.InstrText(t, got); text != string(want) {
			t.Fatalf("seed %d: got\n%s\nwant\n%s", seed, text, want)
		}
		if !got.Equal(p) {
			changed++
		}
	}
	if changed < pairs/2 {
		t.Errorf("only %d of %d profiles change", changed, pairs)
	}
}
