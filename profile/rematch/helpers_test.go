package rematch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
)

// parseProgram reads a function from each line: its name, with "?" if it is
// partial, and its sites. "3.1" is a location, "3>g" calls g, and "3*" is an indirect call.
func parseProgram(text string) *rematch.Program {
	program := &rematch.Program{Implicit: func(ref funcref.Ref) bool { return ref.String() == "memcpy" }}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		name, partial := strings.CutSuffix(words[0], "?")
		f := rematch.Function{Name: funcref.Name(name), Partial: partial}
		for _, word := range words[1:] {
			var site rematch.Site
			at, callee, calls := strings.Cut(word, ">")
			if calls {
				site.Callee = funcref.Name(callee)
			}
			site.Indirect = strings.HasSuffix(at, "*")
			// The discriminator is optional.
			_, _ = fmt.Sscanf(at, "%d.%d", &site.Location.Offset, &site.Location.Discriminator)
			f.Sites = append(f.Sites, site)
		}
		program.Functions = append(program.Functions, f)
	}
	return program
}

// parseSample reads LLVM's text, with "|" for a line break.
func parseSample(t testing.TB, text string) *profile.Sample {
	t.Helper()
	p, err := serialize.ReadSample(strings.NewReader(strings.ReplaceAll(text, "|", "\n")+"\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func sampleText(t testing.TB, p *profile.Sample) string {
	t.Helper()
	var text strings.Builder
	if err := serialize.Write(&text, p, &serialize.WriteOptions{Format: serialize.SampleText}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func repair(t testing.TB, p *profile.Sample, program *rematch.Program) (*profile.Sample, *rematch.Report) {
	t.Helper()
	repaired, report, err := rematch.Sample(t.Context(), p, program, nil)
	if err != nil {
		t.Fatal(err)
	}
	return repaired, report
}

// sumOfLines adds up the counts of a profile at every depth.
func sumOfLines(p *profile.Sample) (sum uint64) {
	var add func(profile.SampleRecord)
	add = func(r profile.SampleRecord) {
		for _, count := range r.Lines() {
			sum += count
		}
		for _, inlinee := range r.Inlinees() {
			add(inlinee)
		}
	}
	for r := range p.Records() {
		add(r)
	}
	return sum
}
