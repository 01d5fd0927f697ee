package oracle

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Build compiles one of the example programs, such as "profdata", and returns its path.
func Build(t testing.TB, example string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), example+".exe")
	Run(t, "go", "build", "-C", Root(t), "-o", path, "./examples/"+example)
	return path
}

// A Cost is what one run of a process took.
type Cost struct {
	Seconds float64
	PeakMB  float64
}

// Measure runs a command, discarding its output. Peak memory comes from GNU
// time, because a direct child inherits the peak of the test process.
func Measure(t testing.TB, command ...string) Cost {
	t.Helper()
	report := filepath.Join(t.TempDir(), "peak")
	cmd := exec.CommandContext(t.Context(), Tool(t, "time"),
		slices.Concat([]string{"-f", "%M", "-o", report, Tool(t, command[0])}, command[1:])...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	start := time.Now()
	err := cmd.Run()
	elapsed := time.Since(start)
	if err != nil {
		t.Fatalf("%s: %v\n%s", command[0], err, &stderr)
	}
	text, err := os.ReadFile(report)
	if err != nil {
		t.Fatal(err)
	}
	kilobytes, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if err != nil {
		t.Fatal(err)
	}
	return Cost{Seconds: elapsed.Seconds(), PeakMB: kilobytes / 1024}
}

// Race runs two commands in turn and reports the median time and peak memory of
// each, and how many times faster ("x-faster") and smaller ("x-smaller") ours is.
func Race(b *testing.B, ours, peer []string) {
	b.Helper()
	our, their := alternate(b, ours, peer)
	b.ReportMetric(their.Seconds*1000, "peer-ms")
	b.ReportMetric(their.PeakMB, "peer-MB")
	b.ReportMetric(their.Seconds/our.Seconds, "x-faster")
	b.ReportMetric(their.PeakMB/our.PeakMB, "x-smaller")
}

// Growth is like [Race] for one command on a small input and on a large one. It
// reports how many times the time ("x-time") and peak memory ("x-memory") grow.
func Growth(b *testing.B, small, large []string) {
	b.Helper()
	before, after := alternate(b, small, large)
	b.ReportMetric(after.Seconds/before.Seconds, "x-time")
	b.ReportMetric(after.PeakMB/before.PeakMB, "x-memory")
}

// alternate returns the median costs of two commands, and reports that of the first.
func alternate(b *testing.B, first, second []string) (Cost, Cost) {
	b.Helper()
	var firsts, seconds []Cost
	for b.Loop() {
		firsts = append(firsts, Measure(b, first...))
		seconds = append(seconds, Measure(b, second...))
	}
	cost := median(firsts)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cost.Seconds*1000, "ms")
	b.ReportMetric(cost.PeakMB, "MB")
	return cost, median(seconds)
}

func median(costs []Cost) Cost {
	var seconds, peaks []float64
	for _, c := range costs {
		seconds = append(seconds, c.Seconds)
		peaks = append(peaks, c.PeakMB)
	}
	slices.Sort(seconds)
	slices.Sort(peaks)
	return Cost{Seconds: seconds[len(costs)/2], PeakMB: peaks[len(costs)/2]}
}
