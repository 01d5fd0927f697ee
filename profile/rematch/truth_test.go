package rematch_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
)

// The tests here draw source code, profile it, edit it, and know where each count belongs.

// A statement is one line of source. It has a block for each discriminator, and so a
// comment has none.
type statement struct{ blocks []block }

type block struct {
	callee string
	count  uint64 // 0 if it has no samples; otherwise unique in its program
	// removed says that the profiled binary had no code for it.
	removed bool
}

// A style is a kind of code, and of profile.
type style struct {
	name       string
	repetitive bool    // a switch of like cases
	sampled    float64 // the share of blocks that have samples
	complete   bool    // the profile lists the blocks without samples too, as one from branch records does
	removed    float64 // the share of lines that the optimizer took out of the profiled binary
	targets    bool    // the profile has call targets
	headed     bool    // a tool has added a line at the top of every function
}

var styles = []style{
	{name: "varied", sampled: 0.9, targets: true},
	{name: "repetitive", repetitive: true, sampled: 0.7, targets: true},
	{name: "sparse", sampled: 0.25, targets: true},
	{name: "no targets", sampled: 0.8},
	{name: "sparse, no targets", sampled: 0.3},
	{name: "repetitive, no targets", repetitive: true, sampled: 0.6},
	{name: "new first line", sampled: 0.6, targets: true, headed: true},
	{name: "complete", sampled: 0.7, targets: true, complete: true},
	{name: "complete, repetitive", repetitive: true, sampled: 0.7, targets: true, complete: true},
	{name: "complete, optimized", sampled: 0.7, targets: true, complete: true, removed: 0.35},
}

// An author writes and edits the functions of one program.
type author struct {
	*rand.Rand
	style
	serial uint64
}

func (a *author) statement() statement {
	if a.IntN(5) == 0 {
		return statement{}
	}
	blocks := make([]block, 1+a.IntN(8)/6*(1+a.IntN(2)))
	for i := range blocks {
		if a.IntN(3) == 0 {
			blocks[i].callee = fmt.Sprint("library", a.IntN(12))
		}
	}
	return statement{blocks: blocks}
}

func (a *author) statements(n int) []statement {
	lines := make([]statement, n)
	for i := range lines {
		lines[i] = a.statement()
	}
	return lines
}

// function returns the lines below a heading, and a way to make more code like them.
func (a *author) function() (lines []statement, more func() []statement) {
	length := 2 + a.IntN(4<<a.IntN(5))
	more = func() []statement { return a.statements(1 + a.IntN(3)) }
	if !a.repetitive {
		return append(a.statements(length), statement{blocks: make([]block, 1)}), more
	}
	pattern := append([]statement{{blocks: []block{{callee: "step"}}}}, a.statements(a.IntN(4))...)
	more = func() (clone []statement) {
		for _, s := range pattern {
			clone = append(clone, statement{blocks: slices.Clone(s.blocks)})
		}
		return clone
	}
	lines = a.statements(1 + a.IntN(3))
	for range 2 + length/2 {
		lines = append(lines, more()...)
	}
	return append(lines, a.statements(a.IntN(3))...), more
}

// sample gives counts to some blocks. Code is hot or cold in runs, as branches make it.
func (a *author) sample(lines []statement) {
	const serials = 1 << 14
	runs := true
	removed := false
	for _, s := range lines {
		if a.IntN(2) == 0 {
			runs = a.Float64() < a.sampled
		}
		if a.removed > 0 && a.IntN(2) == 0 {
			removed = a.Float64() < a.removed
		}
		for i := range s.blocks {
			s.blocks[i].removed = removed
			if runs && !removed && (i == 0 || a.IntN(4) > 0) {
				a.serial++
				s.blocks[i].count = (1+a.Uint64N(1<<a.IntN(8)))*serials + a.serial
			}
		}
	}
}

// edit returns the lines after one to three changes. At most one is of code: to delete
// a case of a switch and add a like one can leave a text that no repair could tell from
// the old.
func (a *author) edit(lines []statement, more func() []statement) []statement {
	changesCode := a.IntN(3) > 0
	comments := a.IntN(3)
	if changesCode {
		lines = a.editCode(lines, more)
	} else {
		comments++
	}
	for range comments {
		lines = a.editComments(lines)
	}
	return lines
}

func (a *author) editComments(lines []statement) []statement {
	at := a.IntN(len(lines) + 1)
	switch kind := a.IntN(4); {
	case kind == 0:
		at = 0
	case kind == 1 && at < len(lines) && lines[at].blocks == nil:
		return slices.Concat(lines[:at], lines[at+1:])
	}
	return slices.Concat(lines[:at], make([]statement, 1+a.IntN(1<<a.IntN(4))), lines[at:])
}

func (a *author) editCode(lines []statement, more func() []statement) []statement {
	at := a.IntN(len(lines) + 1)
	end := min(at+len(more()), len(lines))
	switch kind := a.IntN(10); {
	case kind < 5:
		return slices.Concat(lines[:at], more(), lines[at:])
	case kind < 8:
		return slices.Concat(lines[:at], lines[end:])
	case kind < 9:
		return slices.Concat(lines[:at], a.statements(1), lines[end:])
	}
	// A few lines move down.
	to := min(end+1+a.IntN(8), len(lines))
	return slices.Concat(lines[:at], lines[end:to], lines[at:end], lines[to:])
}

// eachBlock visits the blocks of a function with their locations.
func eachBlock(lines []statement, visit func(profile.Location, block)) {
	for i, s := range lines {
		for d, b := range s.blocks {
			visit(profile.Location{Offset: uint16(1 + i), Discriminator: uint32(d)}, b)
		}
	}
}

func (a *author) record(b *profile.SampleBuilder, name funcref.Ref, lines []statement) {
	record := b.AddFunction(name, 0, 1)
	eachBlock(lines, func(at profile.Location, b block) {
		if b.removed || b.count == 0 && !a.complete {
			return
		}
		record.AddCount(at, b.count)
		if b.count > 0 && b.callee != "" && a.targets {
			record.AddCallTarget(at, funcref.Name(b.callee), b.count)
		}
	})
}

func describeLines(name funcref.Ref, lines []statement) rematch.Function {
	f := rematch.Function{Name: name, Sites: []rematch.Site{{}}} // the heading has the prologue
	eachBlock(lines, func(at profile.Location, b block) {
		site := rematch.Site{Location: at}
		if b.callee != "" {
			site.Callee = funcref.Name(b.callee)
		}
		f.Sites = append(f.Sites, site)
	})
	return f
}

// A fate is the weight of old profiles, and the parts of it that a repair put on the
// right statement and on a wrong one. The rest is on none.
type fate struct{ all, right, wrong float64 }

func (f fate) String() string {
	return fmt.Sprintf("%.2f%% wrong, %.1f%% dropped", 100*f.wrong/f.all, 100*(f.all-f.right-f.wrong)/f.all)
}

// tryEdits draws a program, edits some of its functions, and adds the fate of their weight.
func (f *fate) tryEdits(t testing.TB, seed uint64, s style, percentEdited int) {
	a := &author{Rand: rand.New(rand.NewPCG(seed, 4)), style: s}
	var b profile.SampleBuilder
	program := &rematch.Program{}
	var today [][]statement
	for i := range 1 + a.IntN(40) {
		name := funcref.Name(fmt.Sprint("f", i))
		lines, more := a.function()
		a.sample(lines)
		a.record(&b, name, lines)
		if a.IntN(100) < percentEdited {
			lines = a.edit(lines, more)
		}
		if s.headed {
			lines = slices.Concat(make([]statement, 1), lines)
		}
		program.Functions = append(program.Functions, describeLines(name, lines))
		today = append(today, lines)
	}
	old, _ := b.Build(nil)
	repaired, _ := repair(t, old, program)
	f.all += float64(sumOfLines(old))
	for i, lines := range today {
		record, err := repaired.Lookup(program.Functions[i].Name)
		if err != nil {
			continue
		}
		heading, _ := record.Count(profile.Location{})
		f.wrong += float64(heading)
		eachBlock(lines, func(at profile.Location, b block) {
			if count, _ := record.Count(at); count == b.count {
				f.right += float64(count)
			} else {
				f.wrong += float64(count)
			}
		})
	}
}

// Tune on seeds below heldOut only, so that those above it show how other programs fare.
const heldOut = 1 << 32

// tryStyle edits a tenth, a half and all of the functions of some programs.
func tryStyle(t *testing.T, s style, firstSeed, programs uint64) (f fate) {
	for _, percentEdited := range []int{10, 50, 100} {
		for seed := range programs {
			f.tryEdits(t, firstSeed+seed+uint64(1000*percentEdited), s, percentEdited)
		}
	}
	return f
}

// At most 1% of the weight may land on a wrong statement. Some must, since an edit can
// leave each sample on a line like its own.
func TestLittleWeightLandsOnAWrongStatement(t *testing.T) {
	if testing.Short() {
		t.Skip("TestNoStyleGetsWorse has fewer programs of the same kinds")
	}
	var all fate
	for _, s := range styles {
		f := tryStyle(t, s, heldOut, 150)
		t.Logf("%-22s %v", s.name, f)
		all = fate{all: all.all + f.all, right: all.right + f.right, wrong: all.wrong + f.wrong}
		most := 0.01
		if s.removed > 0 {
			most = 0.015 // to drop more of these makes the weights of real programs worse
		}
		if f.wrong > most*f.all {
			t.Errorf("%s: that is too much", s.name)
		}
	}
	t.Logf("%-22s %v", "all", all)
	if all.wrong > 0.01*all.all {
		t.Error("that is too much")
	}
}

// Each number of the aligner trades wrong weight for dropped weight, so a bound on both
// holds them all. After tuning, put the new figures here.
func TestNoStyleGetsWorse(t *testing.T) {
	percents := map[string]struct{ wrong, dropped float64 }{
		"varied":                 {0.20, 7.1},
		"repetitive":             {0.83, 52.1},
		"sparse":                 {0.09, 15.5},
		"no targets":             {0.24, 14.8},
		"sparse, no targets":     {0.61, 31.2},
		"repetitive, no targets": {0.08, 84.5},
		"new first line":         {0.53, 10.0},
		"complete":               {0.61, 4.2},
		"complete, repetitive":   {1.42, 41.8},
		"complete, optimized":    {0.95, 4.6},
	}
	for _, s := range styles {
		f := tryStyle(t, s, 0, 16)
		most := percents[s.name]
		if 100*f.wrong/f.all > most.wrong+0.01 || 100*(f.all-f.right-f.wrong)/f.all > most.dropped+0.1 {
			t.Errorf("%s: %v, up from %+v", s.name, f, most)
		}
	}
}

// Lookalikes are functions that two modules of one program can have side by side.
var lookalikes = [][2]string{
	{"_Z6emit%02di", "_Z6emit%02dl"},
	{"_Z6sort%02dIiEvv", "_Z6sort%02dIlEvv"},
	{"_ZN2v16read%02dEv", "_ZN2v26read%02dEv"},
	{"_ZN1A6step%02dEv", "_ZN1B6step%02dEv"},
	{"helper%02d.__uniq.1", "helper%02d.__uniq.2"},
	{"_ZN4core6drop%02d17h0123456789abcdefE", "_ZN4core6drop%02d17hfedcba9876543210E"},
	{"encode%02d", "decode%02d"},
}

// Each function that ran has an idle lookalike, with the same text, in the next module.
func TestFreshProfileSuitsEachModule(t *testing.T) {
	for seed := range uint64(100) {
		a := &author{Rand: rand.New(rand.NewPCG(seed, 5)), style: styles[seed%uint64(len(styles))]}
		modules := make([]rematch.Program, 2+a.IntN(4))
		var b profile.SampleBuilder
		for i := range 1 + a.IntN(12) {
			names := lookalikes[a.IntN(len(lookalikes))]
			name := func(which int) funcref.Ref { return funcref.Name(fmt.Sprintf(names[which], i)) }
			lines, _ := a.function()
			a.sample(lines)
			a.record(&b, name(0), lines)
			caller := []statement{{blocks: []block{{callee: name(0).String(), count: 1}}}}
			a.record(&b, funcref.Name(fmt.Sprint("caller", i)), caller)

			home := a.IntN(len(modules))
			own := &modules[home]
			own.Functions = append(own.Functions, describeLines(name(0), lines),
				describeLines(funcref.Name(fmt.Sprint("caller", i)), caller))
			next := &modules[(home+1)%len(modules)]
			next.Functions = append(next.Functions, describeLines(name(1), lines))
		}
		fresh, _ := b.Build(nil)
		for i := range modules {
			if got, report := repair(t, fresh, &modules[i]); got != fresh {
				t.Fatalf("seed %d: module %d changed the profile: %+v", seed, i, report)
			}
		}
	}
}
