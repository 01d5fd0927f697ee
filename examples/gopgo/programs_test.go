package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize"
)

var profileDir = flag.String("programs", "", "run the tests on goldmark, gojq and esbuild, and keep their profiles in this `directory`")

var freshLength = flag.Duration("fresh", time.Second, "how much CPU time to take each fresh profile over")

const programs = "testdata/programs"

// profileOf returns the path of a run of 16 CPU seconds, which it makes unless the directory has it.
func profileOf(t *testing.T, program, moved string, run int) string {
	if *profileDir == "" {
		t.Skip("this takes minutes of CPU time; give -programs DIR")
	}
	path, err := filepath.Abs(filepath.Join(*profileDir, fmt.Sprintf("%s-%s-%d.pprof", program, moved, run)))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(path); err != nil {
		saveFile(t, path, string(oracle.Run(t, "go", "run", "-C", programs, "./"+program, "-moved", moved)))
	}
	return path
}

// A tally counts how many pairs of profiles diff calls changed.
type tally struct{ changed, pairs int }

func (c *tally) add(t *testing.T, base, test string) {
	_, stderr, status := try(t, "diff", "-exit-code", base, test)
	if status != 0 && status != changedStatus {
		t.Fatal(stderr)
	}
	c.pairs++
	if status == changedStatus {
		c.changed++
	}
}

// compareRuns compares the runs of each group with each other, and with those of the other group.
func compareRuns(t *testing.T, groups [2][]string, same, different *tally) {
	for _, runs := range groups {
		for i, base := range runs {
			for _, test := range runs[i+1:] {
				same.add(t, base, test)
			}
		}
	}
	for _, base := range groups[0] {
		for _, test := range groups[1] {
			different.add(t, base, test)
		}
	}
}

func checkTallies(t *testing.T, same, different tally) {
	t.Logf("changed: %d of %d pairs of like runs, and %d of %d others", same.changed, same.pairs, different.changed, different.pairs)
	if 10*same.changed > same.pairs || 10*different.changed < 9*different.pairs {
		t.Error("want at most a tenth of the first, and at least nine tenths of the others")
	}
}

func TestProgramsDiff(t *testing.T) {
	var same, different tally
	for _, program := range []string{"goldmark", "gojq", "esbuild"} {
		var groups [2][]string
		for run := 1; run <= 3; run++ {
			groups[0] = append(groups[0], profileOf(t, program, "0", run))
			groups[1] = append(groups[1], profileOf(t, program, "0.2", run))
		}
		compareRuns(t, groups, &same, &different)
	}
	checkTallies(t, same, different)
}

func TestDiffSeesAYearOfDevelopment(t *testing.T) {
	var same, different tally
	for _, versions := range [][2]string{{"goldmark-v1.7.4", "goldmark-v1.7.13"}, {"gojq-v0.12.13", "gojq-v0.12.16"}} {
		runs := func(version string) []string { return oracle.Shared(t, "corpus/go-stale/"+version+".*") }
		compareRuns(t, [2][]string{runs(versions[0]), runs(versions[1])}, &same, &different)
	}
	checkTallies(t, same, different)
}

func TestProgramsExplain(t *testing.T) {
	for program, module := range map[string]string{"goldmark": "github.com/yuin/goldmark", "gojq": "github.com/itchyny/gojq"} {
		t.Run(program, func(t *testing.T) {
			path := profileOf(t, program, "0", 1)
			t.Chdir(programs)
			e := explained(t, path, "./"+program)
			var inModule, unaccounted int64
			for _, d := range e.Edges {
				if !strings.HasPrefix(d.Caller, module) {
					continue
				}
				inModule += d.Weight
				// The profile is fresh, so an edge that matches nothing is a failure too.
				if d.Outcome == serialize.GoUnexplained || strings.HasPrefix(string(d.Outcome), "no-matching") {
					unaccounted += d.Weight
					t.Logf("%+v", d)
				}
			}
			t.Logf("%d of the module's hot weight of %d is not accounted for", unaccounted, inModule)
			if inModule == 0 || 20*unaccounted > inModule {
				t.Error("want at most a twentieth")
			}
			// With the same flags and the same bytes of the profile, the build cache has all but the link.
			flags := serialize.GoExplainFlags("example.com/programs/...", module+"/...")
			merged := oracle.TempFile(t, "default.pgo", gopgo(t, "merge", "-o", "-", path))
			confirmInlining(t, e, append(flags, "-pgo="+merged, "./"+program)...)
		})
	}
}
