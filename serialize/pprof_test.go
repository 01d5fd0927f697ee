package serialize_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	google "github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// cpuProfile has main.main call main.f from its line 2, and main.f call main.g from its line 3.
func cpuProfile() *google.Profile {
	p := &google.Profile{SampleType: []*google.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}}}
	for i, name := range []string{"main.main", "main.f", "main.g"} {
		f := &google.Function{ID: uint64(i + 1), Name: name, StartLine: int64(10 * (i + 1))}
		l := &google.Location{ID: f.ID, Address: 0x1000 * f.ID, Line: []google.Line{{Function: f, Line: f.StartLine + int64(i) + 2}}}
		p.Function, p.Location = append(p.Function, f), append(p.Location, l)
	}
	main, f, g := p.Location[0], p.Location[1], p.Location[2]
	p.Sample = []*google.Sample{
		{Location: []*google.Location{f, main}, Value: []int64{7, 70}},
		{Location: []*google.Location{g, f, main}, Value: []int64{3, 30}},
	}
	return p
}

const cpuProfileEdges = "main.main\nmain.f\n2 7\nmain.f\nmain.g\n3 3\n"

func pprofBytes(t *testing.T, p *google.Profile) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := p.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func inFormat(t *testing.T, p profile.Profile, format serialize.Format) string {
	t.Helper()
	var out strings.Builder
	if err := serialize.Write(&out, p, &serialize.WriteOptions{Format: format}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func onlyNanoseconds(p *google.Profile) {
	p.SampleType = p.SampleType[1:]
	for _, s := range p.Sample {
		s.Value = s.Value[1:]
	}
}

func setValues(values ...int64) func(*google.Profile) {
	return func(p *google.Profile) {
		for i, s := range p.Sample {
			s.Value[0] = values[i]
		}
	}
}

var goFailures = []struct {
	name    string
	change  func(*google.Profile)
	finding string // the start of the only finding, if there is one
	says    string // a part of it
	cause   error  // of ReadCallGraph
	edges   string
	losses  int
	goSays  string // a part of Go's error, if it fails
}{
	{name: "sound", change: func(*google.Profile) {}, edges: cpuProfileEdges},
	{
		name: "all start lines missing",
		change: func(p *google.Profile) {
			for _, f := range p.Function {
				f.StartLine = 0
			}
		},
		finding: "rejected: no-start-lines", says: "no function has a start line", cause: serialize.ErrUnusable, goSays: "start_line",
	},
	{
		name:    "some start lines missing",
		change:  func(p *google.Profile) { p.Function[0].StartLine = 0 },
		finding: "degraded: no-start-lines", says: `"main.main"`, losses: 1,
		edges: "main.main\nmain.f\n12 7\nmain.f\nmain.g\n3 3\n",
	},
	{
		name: "all values zero", change: func(p *google.Profile) { clear(p.Sample[0].Value); clear(p.Sample[1].Value) },
		finding: "rejected: zero-values", says: "all 2 samples have the value zero", cause: serialize.ErrUnusable, goSays: "start_line",
	},
	{
		name: "heap profile",
		change: func(p *google.Profile) {
			p.SampleType = []*google.ValueType{{Type: "alloc_objects", Unit: "count"}, {Type: "inuse_space", Unit: "bytes"}}
		},
		finding: "rejected: not-cpu", says: `"alloc_objects/count", "inuse_space/bytes"`, cause: serialize.ErrWrongKind, goSays: "sample index",
	},
	{name: "single value column", change: onlyNanoseconds, edges: "main.main\nmain.f\n2 70\nmain.f\nmain.g\n3 30\n"},
	{
		name: "leaf with an address but no lines", change: func(p *google.Profile) { p.Location[2].Line = nil },
		finding: "degraded: no-names", says: "1 of 3 frames", edges: "main.main\nmain.f\n2 7\nmain.f\n\n3 3\n",
	},
	{
		name:   "one location is leaf and caller",
		change: func(p *google.Profile) { p.Sample[1].Location[0] = p.Location[1] },
		edges:  "main.main\nmain.f\n2 7\n",
	},
	{
		name: "one location with an inlinee is leaf and caller",
		change: func(p *google.Profile) {
			p.Location[2].Line = append(p.Location[2].Line, p.Location[1].Line...)
			p.Sample[1].Location[1] = p.Location[2]
		},
		edges: cpuProfileEdges + "main.g\nmain.f\n4 3\n",
	},
	{
		name: "never symbolized",
		change: func(p *google.Profile) {
			for _, l := range p.Location {
				l.Line = nil
			}
		},
		finding: "rejected: no-names", says: "not symbolized", cause: serialize.ErrUnusable, goSays: "start_line",
	},
	{
		name: "no locations", change: func(p *google.Profile) { p.Sample[0].Location, p.Sample[1].Location = nil, nil },
		finding: "rejected: no-frames", says: "no locations", cause: serialize.ErrUnusable, goSays: "start_line",
	},
	{name: "no samples", change: func(p *google.Profile) { p.Sample = nil }, finding: "ignored: no-samples"},
	{
		name:    "only leaves",
		change:  func(p *google.Profile) { p.Sample = []*google.Sample{{Location: p.Location[:1], Value: []int64{1, 1}}} },
		finding: "ignored: no-edges",
	},
	{
		name: "no line numbers", change: func(p *google.Profile) { p.Location[0].Line[0].Line = 0 },
		finding: "degraded: no-lines", says: `"main.main"`, edges: "main.main\nmain.f\n-10 7\nmain.f\nmain.g\n3 3\n",
	},
	{
		name: "elided type arguments", change: func(p *google.Profile) { p.Function[2].Name = "main.g[...]" },
		finding: "degraded: elided-type-args", says: `"main.g[...]"`, edges: "main.main\nmain.f\n2 7\nmain.f\nmain.g[...]\n3 3\n",
	},
	{
		name: "a difference", change: setValues(7, -3),
		finding: "degraded: negative-values", says: "1 of 2", edges: "main.main\nmain.f\n2 7\nmain.f\nmain.g\n3 -3\n",
	},
	{
		name: "overflow", change: setValues(math.MaxInt64, 3),
		finding: "degraded: overflow", edges: "main.main\nmain.f\n2 9223372036854775807\nmain.f\nmain.g\n3 3\n",
	},
}

func TestAProfileThatPlacesNoCallIsOfNoUse(t *testing.T) {
	p := cpuProfile()
	p.Function[0].StartLine = 0
	p.Location[1].Line[0].Line = 0
	if d, err := serialize.DiagnoseGo(bytes.NewReader(pprofBytes(t, p)), nil); err != nil || d.Usable() || !d.HasStacks {
		t.Errorf("got %+v, %v", d, err)
	}
}

func TestManyFunctionsWithoutInlinedFrames(t *testing.T) {
	for functions, lacks := range map[int]bool{32: false, 33: true} {
		p := cpuProfile()
		for id := uint64(len(p.Function)) + 1; id <= uint64(functions); id++ {
			p.Function = append(p.Function, &google.Function{ID: id, Name: strings.Repeat("f", int(id))})
		}
		d, err := serialize.DiagnoseGo(bytes.NewReader(pprofBytes(t, p)), nil)
		if err != nil || (len(d.Findings) == 1 && d.Findings[0].Problem == serialize.GoNoInlineFrames) != lacks {
			t.Errorf("%d functions: got %v, %v", functions, d.Findings, err)
		}
		// Edges do not show the lack, so it is reported on the way to them.
		lost := false
		_, err = serialize.ReadCallGraph(bytes.NewReader(pprofBytes(t, p)), &serialize.ReadOptions{OnLoss: func(profile.Loss) { lost = true }})
		if err != nil || lost != lacks {
			t.Errorf("%d functions: reading gives %v, and lost is %v", functions, err, lost)
		}
	}
}

func TestGoFailures(t *testing.T) {
	for _, test := range goFailures {
		t.Run(test.name, func(t *testing.T) {
			p := cpuProfile()
			test.change(p)
			data, want := pprofBytes(t, p), "GO PREPROFILE V1\n"+test.edges

			d, err := serialize.DiagnoseGo(bytes.NewReader(data), nil)
			if err != nil || len(d.Findings) != min(len(test.finding), 1) || d.Usable() != (test.edges != "") {
				t.Fatalf("got %v, %v", d.Findings, err)
			}
			for _, f := range d.Findings {
				if !strings.HasPrefix(f.String(), test.finding) || !strings.Contains(f.String(), test.says) {
					t.Errorf("got %q, want %q and %q", f, test.finding, test.says)
				}
			}
			losses := 0
			g, err := serialize.ReadCallGraph(bytes.NewReader(data), &serialize.ReadOptions{OnLoss: func(profile.Loss) { losses++ }})
			switch _, typed := errors.AsType[*serialize.ReadError](err); {
			case !errors.Is(err, test.cause) || err != nil && (!typed || !strings.Contains(err.Error(), test.says)):
				t.Errorf("reading: got %v, want %v", err, test.cause)
			case err == nil && (inFormat(t, g, serialize.Preprofile) != want || !g.Equal(d.Graph) || losses != test.losses):
				t.Errorf("got %v, with %d losses", slices.Collect(g.Edges()), losses)
			}
			if _, err := serialize.ReadSample(bytes.NewReader(data), nil); !errors.Is(err, test.cause) {
				t.Errorf("reading as samples: got %v, want %v", err, test.cause)
			}

			t.Run("Go", func(t *testing.T) {
				got, stderr, err := oracle.Try(t, "go", "tool", "preprofile", "-i", oracle.TempFile(t, "cpu.pprof", data))
				if err == nil && string(got) == "GO PREPROFILE V1\n" && test.goSays == "start_line" {
					return // Go 1.27 ignores a profile without frames, where 1.26 fails
				}
				if (err != nil) != (test.goSays != "") || !bytes.Contains(stderr, []byte(test.goSays)) || err == nil && string(got) != want {
					t.Errorf("Go gives %q, %v: %s", got, err, stderr)
				}
			})
		})
	}
}

func TestDiagnoseOtherInputs(t *testing.T) {
	broken, cancelled := cpuProfile(), cpuProfile()
	broken.Function[2].Name = "main.\ng"
	setValues(3, -3)(cancelled)
	for input, want := range map[string]serialize.GoProblem{
		"":                                     serialize.GoNoSamples,
		"GO PREPROFILE V1\n" + cpuProfileEdges: serialize.GoNotPprof,
		string(pprofBytes(t, broken)):          serialize.GoBadNames,
		string(pprofBytes(t, cancelled)):       serialize.GoNoEdges,
	} {
		if d, err := serialize.DiagnoseGo(strings.NewReader(input), nil); err != nil || d.Usable() || d.Findings[0].Problem != want {
			t.Errorf("got %v, %v, want %v", d.Findings, err, want)
		}
	}
	for input, want := range map[string]error{
		"\n":                                     serialize.ErrEmpty,
		"main:1:0\n 1: 1\n":                      serialize.ErrWrongKind,
		"<html>\n":                               serialize.ErrUnknownFormat,
		string(pprofBytes(t, cpuProfile())[:50]): serialize.ErrTruncated,
	} {
		d, err := serialize.DiagnoseGo(strings.NewReader(input), &serialize.ReadOptions{Name: "in"})
		if at, ok := errors.AsType[*serialize.ReadError](err); !ok || d.Usable() || at.Input != "in" || !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", input, err, want)
		}
	}
}

func TestGenericNameSurvivesOrIsRefused(t *testing.T) {
	const name = `ex.com/m/y%2ev2.G[go.shape.struct { A int; B string "json:\"b c\" x:1 y" }]`
	p := cpuProfile()
	p.Function[1].Name = name
	// Lines alone, since a Sample written as pprof has no call targets.
	p.Sample[0].Location, p.Sample[1].Location = p.Location[1:2], p.Location[2:]
	lines := pprofBytes(t, p)
	p = cpuProfile()
	p.Function[1].Name = name
	calls := pprofBytes(t, p)

	for _, format := range []serialize.Format{serialize.Pprof, serialize.Preprofile} {
		g, err := serialize.ReadCallGraph(bytes.NewReader(calls), nil)
		if err == nil {
			g, err = serialize.ReadCallGraph(strings.NewReader(inFormat(t, g, format)), nil)
		}
		if err != nil || inFormat(t, g, serialize.Preprofile) != "GO PREPROFILE V1\n"+strings.ReplaceAll(cpuProfileEdges, "main.f", name) {
			t.Errorf("%v: got %v, %v", format, g, err)
		}
	}
	for _, test := range []struct {
		format  serialize.Format
		input   []byte
		refused bool
	}{
		{serialize.SampleText, lines, false},
		{serialize.SampleText, calls, true},
		{serialize.SampleBinary, calls, false},
		{serialize.SampleExtBinary, calls, false},
		{serialize.SampleGCOV, calls, false},
		{serialize.SampleGCOV2, calls, true},
		{serialize.Pprof, lines, false},
	} {
		s, err := serialize.ReadSample(bytes.NewReader(test.input), nil)
		if err != nil {
			t.Fatal(err)
		}
		var out bytes.Buffer
		if err := serialize.Write(&out, s, &serialize.WriteOptions{Format: test.format}); test.refused {
			if !errors.Is(err, serialize.ErrUnrepresentable) || out.Len() > 0 {
				t.Errorf("%v: got %v after %d bytes", test.format, err, out.Len())
			}
			continue
		}
		back, err := serialize.ReadSample(&out, nil)
		if err != nil || !back.Equal(s) || !slices.ContainsFunc(slices.Collect(back.Refs()), funcref.Name(name).Equal) {
			t.Errorf("%v: the name did not survive: %v", test.format, err)
		}
	}
	instr, err := serialize.ReadInstr(strings.NewReader(":ir\n"+name+"\n1\n1\n5\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []serialize.Format{serialize.InstrText, serialize.InstrIndexed} {
		back, err := serialize.ReadInstr(strings.NewReader(inFormat(t, instr, format)), nil)
		if err == nil {
			_, err = back.Lookup(funcref.Name(name), 1)
		}
		if err != nil || !back.Equal(instr) {
			t.Errorf("%v: the name did not survive: %v", format, err)
		}
	}
}

func TestGoldenPprof(t *testing.T) {
	data := pprofBytes(t, cpuProfile())
	g, graphErr := serialize.ReadCallGraph(bytes.NewReader(data), nil)
	s, sampleErr := serialize.ReadSample(bytes.NewReader(data), nil)
	if err := errors.Join(graphErr, sampleErr); err != nil {
		t.Fatal(err)
	}
	const head = "0a04080110025a04080310041a0a08013801400148015001"
	const names = "3200320773616d706c65733205636f756e743203637075320b6e616e6f7365636f6e647332066d61696e2e6632066d61696e2e67"
	for p, want := range map[profile.Profile]string{
		g: head + "12060801080210071206080308041003" +
			"220c080110011801220408011001220c080210011802220408031003220c080310011803220408021001220c080410011804220408011004" +
			"2a060801100528012a060802100628012a06080310072801" + names + "32096d61696e2e6d61696e",
		s: head + "120408011007120408021003" + "220c080110011801220408011004220c080210011802220408021005" +
			"2a060801100528012a06080210062801" + names,
	} {
		if got := hex.EncodeToString([]byte(inFormat(t, p, serialize.Pprof))); got != want {
			t.Errorf("%v: got %s", p.Kind(), got)
		}
	}
}

func TestGoToolPprofShowsASample(t *testing.T) {
	if !oracle.Required() {
		t.Skip("Go builds its pprof on first use, which is slow; .ci/run runs this test")
	}
	s, err := serialize.ReadSample(strings.NewReader("main:100:1\n 1: 10\n 2: inlined:90\n  3: 90\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	traces := oracle.Run(t, "go", "tool", "pprof", "-traces", oracle.TempFile(t, "s.pprof", inFormat(t, s, serialize.Pprof)))
	if got := strings.Join(strings.Fields(string(traces)), " "); !strings.Contains(got, "90 inlined (inline) main -") || !strings.Contains(got, "10 main -") {
		t.Errorf("got %s", traces)
	}
}

const goStyleIR = `
define void @"ex.com/m/y%2ev2.(*L[go.shape.int]).M"(i1 %c) #0 !dbg !3 {
  br i1 %c, label %hot, label %cold, !dbg !DILocation(line: 21, scope: !3)
hot:
  call void @work(), !dbg !DILocation(line: 22, scope: !3)
  ret void
cold:
  call void @work(), !dbg !DILocation(line: 24, scope: !3)
  ret void
}
declare void @work()
attributes #0 = { "use-sample-profile" POLICY }
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_Go, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "y.go", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "M", file: !1, line: 20, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
`

func TestPprofGuidesLLVM(t *testing.T) {
	p := cpuProfile()
	method := p.Function[1]
	method.Name = "ex.com/m/y%2ev2.(*L[go.shape.int]).M"
	p.Sample = nil
	for line, count := range map[int64]int64{21: 100, 22: 70, 24: 30} {
		l := &google.Location{ID: uint64(line), Address: uint64(line), Line: []google.Line{{Function: method, Line: line}}}
		p.Location = append(p.Location, l)
		p.Sample = append(p.Sample, &google.Sample{Location: []*google.Location{l, p.Location[0]}, Value: []int64{count, 0}})
	}
	s, err := serialize.ReadSample(bytes.NewReader(pprofBytes(t, p)), &serialize.ReadOptions{HeadsFromCalls: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []serialize.Format{serialize.SampleText, serialize.SampleExtBinary} {
		path := oracle.TempFile(t, "go.prof", inFormat(t, s, format))
		for policy, found := range map[string]bool{`"sample-profile-suffix-elision-policy"="none"`: true, "": false} {
			ir := oracle.TempFile(t, "go.ll", strings.Replace(goStyleIR, "POLICY", policy, 1))
			out := string(oracle.Run(t, "opt-22", "-S", "-passes=sample-profile", "-sample-profile-file="+path, ir))
			// LLVM adds one to each count.
			if strings.Contains(out, `"branch_weights", i32 71, i32 31`) != found || strings.Contains(out, `"function_entry_count", i64 201`) != found {
				t.Errorf("%v with %q:\n%s", format, policy, out)
			}
		}
	}
}
