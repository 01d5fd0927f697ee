package rematch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile/rematch"
)

// The aligner's numbers are held by the property in truth_test.go. These are the cases
// that it does not draw.

func TestSitesThatTheDescriptionLacks(t *testing.T) {
	checkRepairs(t, []repairCase{{
		name:  "holes go with their neighbours",
		today: "f? 3>a 9>b",
		old:   "f:4:1| 1: 1 a:1| 3: 1| 4: 1| 7: 1 b:1",
		want:  "f:4:1| 3: 1 a:1| 5: 1| 6: 1| 9: 1 b:1",
	}, {
		name:  "a copy that other code still has",
		today: "f 1>a 2 3>b",
		old:   "f:4:1| 1: 1 a:1| 2: g:2|  1: 2| 3: 1 b:1|elsewhere:1:1| 1: 1 g:1",
		want:  "f:2:1| 1: 1 a:1| 3: 1 b:1|g:2:2| 1: 2|elsewhere:1:1| 1: 1 g:1",
	}, {
		name:  "an indirect call shows the shift",
		today: "f 1 2 3* 4",
		old:   "f:1:1| 2: 1 a:1",
		want:  "f:1:1| 3: 1 a:1",
	}})
}

// Among many lines, each with rivals of its own, a few that a late pass made are no edit.
func TestNoiseInALongFunction(t *testing.T) {
	today, old := "f", "f:0:1"
	for line := range 300 {
		if line%20 == 0 {
			old += fmt.Sprintf("| %d.9: 1", line)
		}
		for d := range 2 + line*7%5 {
			today += fmt.Sprintf(" %d.%d", line, d)
			if d%3 == 1 {
				today += fmt.Sprintf(">g%d %d.%d", line, line, d+20)
			}
			if d%2 == 1 {
				old += fmt.Sprintf("| %d.%d: %d", line, d, line%2)
			}
		}
	}
	sites, lines := untouchedFunctions(100)
	checkRepairs(t, []repairCase{{name: "fresh", today: today + sites, old: old + lines}})
}

// In a short function, one location that is missing is too many to be noise.
func TestEditAtTheEndOfAShortFunction(t *testing.T) {
	lines, sites := bodies(10)
	today, others := untouchedFunctions(100)
	checkRepairs(t, []repairCase{{
		name:  "a comment above the last call",
		today: "f" + sites + " 12>last" + today,
		old:   "f" + lines + "| 11: 1 last:1" + others,
		want:  "f" + lines + "| 12: 1 last:1" + others,
	}})
}

func untouchedFunctions(n int) (today, old string) {
	for i := range n {
		today += fmt.Sprintf("\nh%d 1", i)
		old += fmt.Sprintf("|h%d:1:1| 1: 1", i)
	}
	return today, old
}

// Two lines are new, one of them a comment, so line 2 may now be line 3 or line 4.
func TestDoubtAmongTheLinesOfOneBlock(t *testing.T) {
	const today = "f 1>a 3 4 5 6 7>b 8"
	checkRepairs(t, []repairCase{{
		name:  "with nearly equal counts it is harmless",
		today: today,
		old:   "f:315:1| 1: 5 a:5| 2: 100| 3: 104| 4: 101| 5: 5 b:5| 6: 0",
		want:  "f:315:1| 1: 5 a:5| 4: 100| 5: 104| 6: 101| 7: 5 b:5| 8: 0",
	}, {
		name:  "with other counts the line is dropped",
		today: today,
		old:   "f:250:1| 1: 5 a:5| 2: 100| 3: 85| 4: 55| 5: 5 b:5| 6: 0",
		want:  "f:150:1| 1: 5 a:5| 5: 85| 6: 55| 7: 5 b:5| 8: 0",
	}})
}

func TestWhichFunctionACallerHasTurnedTo(t *testing.T) {
	checkRepairs(t, []repairCase{{
		name:  "the one on the same line, among calls that never ran",
		today: "f 1>before 2>new 3>after\nnew 1 2.1 5",
		old:   "f:1:1| 2: 1 old:1|old:3:1| 1: 1| 2.1: 1| 5: 1",
		want:  "f:1:1| 2: 1 new:1|new:3:1| 1: 1| 2.1: 1| 5: 1",
	}, {
		name:  "the same instance, though another fits a little better",
		today: "f 1>_Z1gIiEvl 1>_Z1gIlEvl\n_Z1gIiEvl 1>a 2>convert 3\n_Z1gIlEvl 1>a 2 3",
		old:   "f:1:1| 1: 1 _Z1gIiEvi:1|_Z1gIiEvi:3:1| 1: 1 a:1| 2: 1| 3: 1",
		want:  "f:1:1| 1: 1 _Z1gIiEvl:1|_Z1gIiEvl:3:1| 1: 1 a:1| 2: 1| 3: 1",
	}, {
		name:  "not an overload that has none of its lines",
		today: "f 1>a 2>_Z1gl 3\n_Z1gl 1",
		old:   "f:3:1| 1: 1 a:1| 2: 1 _Z1gi:1| 3: 1|_Z1gi:3:1| 3: 1 b:1| 7.1: 1 c:1| 9: 1 d:1",
	}})
}

// bodies returns a record's lines and a function's sites, which agree on some of ten calls.
func bodies(agreeing int) (old, today string) {
	for line := 1; line <= 10; line++ {
		old += fmt.Sprintf("| %d: 1 callee%[1]d:1", line)
		if line <= agreeing {
			today += fmt.Sprintf(" %d>callee%[1]d", line)
		}
	}
	return ":10:1" + old, today
}

// The less that names and callers say, the more of the lines have to agree.
func TestHowCloseARenameMustFit(t *testing.T) {
	for _, c := range []struct {
		name, old, today string
		called           bool
		leastAgreeing    int
	}{
		{"another name", "old", "new", false, 8},
		{"another name, and a caller", "old", "new", true, 4},
		{"another signature", "_Z1gi", "_Z1gl", false, 6},
		{"another signature, and a caller", "_Z1gi", "_Z1gl", true, 3},
		{"another instance", "_Z1gIiEvv", "_Z1gIlEvv", false, 6},
		{"another instance, and a caller", "_Z1gIiEvv", "_Z1gIlEvv", true, 4},
	} {
		least := 1
		for ; least <= 10; least++ {
			lines, sites := bodies(least)
			old, today := c.old+lines, c.today+sites
			if c.called {
				old += "|main:1:1| 1: 1 " + c.old + ":1"
				today += "\nmain 1>" + c.today
			}
			program := parseProgram(today)
			program.Covers = func(ref funcref.Ref) bool { return !strings.HasPrefix(ref.String(), "callee") }
			if _, report := repair(t, parseSample(t, old), program); len(report.Renames) > 0 {
				break
			}
		}
		if least != c.leastAgreeing {
			t.Errorf("%s needs %d of 10 lines, want %d", c.name, least, c.leastAgreeing)
		}
	}
}

// Short functions are alike by chance, so a rename without a caller needs some length.
func TestHowLongARenameMustBe(t *testing.T) {
	for names, want := range map[[2]string]int{{"old", "new"}: 3, {"_Z1gIiEvv", "_Z1gIlEvv"}: 2, {"_Z1gi", "_Z1gl"}: 1} {
		old, today := names[0]+":1:1", names[1]
		for lines := 1; lines <= want; lines++ {
			old += fmt.Sprintf("| %d: 1", lines)
			today += fmt.Sprint(" ", lines)
			if names[0] == "old" && lines == 1 { // only a shared callee leads to another name
				old += " a:1"
				today += ">a"
			}
			program := parseProgram(today)
			program.Covers = func(funcref.Ref) bool { return true }
			if _, report := repair(t, parseSample(t, old), program); (len(report.Renames) > 0) != (lines == want) {
				t.Errorf("%s with %d lines gives %v", names, lines, report.Renames)
			}
		}
	}
}

// Line 1 is likeliest to be line 2 now, but not beyond doubt.
func TestBestGuessNeedsACompleteProfile(t *testing.T) {
	for unsampled, guesses := range map[int]bool{1: false, 4: true} {
		old := "f:2:1| 1: 7| 2: 1 a:1|elsewhere:0:1"
		for line := range 100 {
			old += fmt.Sprintf("| %d: %d", line, min(line/unsampled, 1))
		}
		got, _ := repair(t, parseSample(t, old), parseProgram("f 1 2 3>a 4"))
		if strings.Contains(sampleText(t, got), " 2: 7\n") != guesses {
			t.Errorf("with %d lines without samples, got\n%.200s", unsampled, sampleText(t, got))
		}
	}
}

func TestWhenAFunctionIsRewritten(t *testing.T) {
	for agreeing, isDoubted := range map[int]bool{2: true, 3: false} {
		lines, sites := bodies(agreeing)
		_, report := repair(t, parseSample(t, "f"+lines), parseProgram("f"+sites))
		if got := report.Leftovers[0].Reason; (got == rematch.Doubted) != isDoubted {
			t.Errorf("with %d of 10 lines left, it is %v", agreeing, got)
		}
	}
}

func TestFirstShiftMustBeCommon(t *testing.T) {
	for _, c := range []struct {
		shifted, unshifted int
		follows            bool
	}{{4, 1, true}, {3, 0, false}, {6, 3, false}} {
		today, old := "f 0 2 3 4 5", "f:3:1| 0: 1| 2: 1| 4: 1"
		for i := range c.shifted + c.unshifted {
			today += fmt.Sprintf("\ng%d %d>f", i, map[bool]int{true: 2, false: 1}[i < c.shifted])
			old += fmt.Sprintf("|g%d:1:1| 1: 1 f:1", i)
		}
		got, _ := repair(t, parseSample(t, old), parseProgram(today))
		if follows := strings.Contains(sampleText(t, got), " 3: 1\n 5: 1\n"); follows != c.follows {
			t.Errorf("%+v: got\n%s", c, sampleText(t, got))
		}
	}
}

// One edit can take any number of lines, so those between two samples must not each count.
func TestDeletionOfALongColdStretch(t *testing.T) {
	checkRepairs(t, []repairCase{{
		name:  "the lines after it move up",
		today: "f 1>a 2>b 3 4>c 5",
		old:   "f:7:1| 1: 1 a:1| 2: 1 x:1| 62: 1 y:1| 63: 1 b:1| 64: 1| 65: 1 c:1| 66: 1",
		want:  "f:5:1| 1: 1 a:1| 2: 1 b:1| 3: 1| 4: 1 c:1| 5: 1",
	}})
}
