package oracle

import (
	"runtime"
	"sync"
	"testing"
)

// An outcome notes how a test would have ended.
type outcome struct {
	testing.TB
	ended string
}

func (o *outcome) Fatalf(string, ...any) { o.end("failed") }
func (o *outcome) Skipf(string, ...any)  { o.end("skipped") }

func (o *outcome) end(how string) {
	o.ended = how
	runtime.Goexit()
}

func TestWhatIsMissingSkipsUnlessRequired(t *testing.T) {
	Tool(t, "go")
	for required, want := range map[string]string{"": "skipped", "1": "failed"} {
		t.Setenv("PGOKIT_REQUIRE_ORACLES", required)
		for _, need := range []func(testing.TB){
			func(t testing.TB) { Run(t, "no-such-program") },
			func(t testing.TB) { Shared(t, "no-such-file") },
		} {
			o := &outcome{TB: t}
			var wg sync.WaitGroup
			wg.Go(func() { need(o) })
			if wg.Wait(); o.ended != want {
				t.Errorf("with %q the test %s", required, o.ended)
			}
		}
	}
}

func TestRun(t *testing.T) {
	if got := ReadFile(t, TempFile(t, "os", Run(t, "go", "env", "GOHOSTOS"))); string(got) != runtime.GOOS+"\n" {
		t.Errorf("got %q", got)
	}
	if _, stderr, err := Try(t, "go", "no-such-command"); err == nil || len(stderr) == 0 {
		t.Errorf("got %q, %v", stderr, err)
	}
}

func TestMedian(t *testing.T) {
	if got := median([]Cost{{3, 10}, {1, 30}, {2, 50}}); got != (Cost{2, 30}) {
		t.Errorf("got %v", got)
	}
}
