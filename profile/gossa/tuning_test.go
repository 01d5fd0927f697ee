package gossa_test

import (
	"math"
	"testing"

	"golang.org/x/tools/go/ssa"
)

// In each case the samples are in proportion to the costs that tuning.go gives the
// code, for a branch that is taken half of the time. So only a discount moves it from there.
func TestTimeBecomesExecutions(t *testing.T) {
	const head = "package p\nvar x, y int\nvar s *struct{ n int }\nfunc f(a, b int, err error, g func()) {\n"
	for _, c := range []struct {
		name, code, samples string
		want                float64
	}{
		{"plain code", "if a < b {\nx++\n} else {\ny++\n}\n}", " 0: 600\n 1: 400\n 2: 400\n 4: 400", 0.5},
		{"the prologue shows the calls", "if a < b {\nx++\n}\n}", " 0: 600\n 1: 400\n 2: 400", 0.5},
		{"a field's address is free", "if a < b {\ns.n++\n} else {\ny++\n}\n}", " 0: 600\n 1: 400\n 2: 500\n 4: 400", 0.5},
		{"a callee", "if a < b {\ng()\n} else {\ny++\n}\n}", " 0: 600\n 1: 400\n 2: 200 p.g:2000\n 4: 400", 0.5},
		{"equality", "if a == b {\nx++\n} else {\ny++\n}\n}", " 0: 600\n 1: 400\n 2: 400\n 4: 400", 1.0 / 3},
		{"an error", "if err != nil {\nx++\n} else {\ny++\n}\n}", " 0: 600\n 1: 400\n 2: 400\n 4: 400", 0.5},
		{"a panic", "if a < b {\nx++; panic(nil)\n} else {\ny++\n}\n}", " 0: 600\n 1: 400\n 2: 400\n 4: 400", 0.5},
		{"a return", "if a < b {\nx++; return\n}\ny++; for a > 0 {\n}\n}", " 0: 600\n 1: 400\n 2: 400\n 4: 600", 0.5},
		{"a loop", "for a < b {\nx++\n}\n}", " 0: 300\n 1: 400\n 2: 400", 0.9},
	} {
		e := must(index("p.f:0:0\n" + c.samples + "\n").Estimate(build("p", head+c.code, ssa.GlobalDebug).Func("f")))
		if got := e.Branches[0].Then.Float64(); math.Abs(got-c.want) > 0.01 {
			t.Errorf("%s: got %.3f, want %.3f", c.name, got, c.want)
		}
	}
}

func TestOneSampleMakesNoBranchCertain(t *testing.T) {
	const source = "package p\nvar x, y int\nfunc f(a, b int) {\nif a < b {\nx++\n} else {\ny++\n}\n}"
	fn := build("p", source, ssa.GlobalDebug).Func("f")
	doubt := func(samples string) float64 {
		return must(index("p.f:0:0\n" + samples).Estimate(fn)).Branches[0].Then.Complement().Float64()
	}
	if one, many := doubt(" 0: 1\n 2: 1\n"), doubt(" 0: 100\n 2: 100\n"); one < 0.005 || one > 0.02 || many > 0.001 {
		t.Errorf("the other side has %v, and with a hundred times the samples %v", one, many)
	}
}

func TestSidesWithoutCodeHaveNoSamples(t *testing.T) {
	const source = "package p\nfunc f(a, b int) int {\nif a < b {\n} else {\na = b\n}\nreturn a\n}"
	e := must(index("p.f:0:0\n 0: 300\n 1: 200\n 5: 100\n").Estimate(build("p", source, 0).Func("f")))
	if e.Static || !e.Branches[0].Static {
		t.Errorf("got %+v", e)
	}
}
