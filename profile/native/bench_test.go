package native_test

import (
	"path/filepath"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
)

// BenchmarkVersusProfgen converts branch records of Duktape, which are made from a trace.
func BenchmarkVersusProfgen(b *testing.B) {
	const (
		steps   = 1_000_000
		samples = 100_000
	)
	library := oracle.Installed(b, "/usr/share/duktape/duktape.c")
	driver := oracle.Shared(b, "programs/duktape/driver.c")[0]
	program := compile(b, "duktape", clang+"-w -D_GNU_SOURCE -static -I"+filepath.Dir(library), driver, "-lm")
	trace := recordtest.TraceAmd64(b, steps, program, "1")
	isNext := isNextIn(b, trace)
	data := oracle.TempFile(b, "perf.data", trace.Branches(samples, isNext).File())
	longer := oracle.TempFile(b, "perf.data", trace.Branches(10*samples, isNext).File())
	script := oracle.TempFile(b, "script", run(b, "perf script --show-mmap-events -F ip,brstack -i", data))
	ours, theirs := filepath.Join(b.TempDir(), "ours"), filepath.Join(b.TempDir(), "theirs")
	profgen := oracle.Build(b, "profgen")
	command := func(converter, input, output string) []string {
		return []string{converter, "--binary=" + program, input, "--output=" + output}
	}
	for name, input := range map[string]string{"perfdata": "--perfdata=" + data, "perfscript": "--perfscript=" + script} {
		b.Run(name, func(b *testing.B) {
			oracle.Race(b, command(profgen, input, ours), command("llvm-profgen-22", input, theirs))
			b.ReportMetric(similarity(b, theirs, ours), "%-alike")
		})
	}
	b.Run("ten times as long", func(b *testing.B) {
		oracle.Growth(b, command(profgen, "--perfdata="+data, ours), command(profgen, "--perfdata="+longer, ours))
	})
}
