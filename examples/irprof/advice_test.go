package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize"
)

func TestAdviceForAnInstrumentationProfile(t *testing.T) {
	const (
		module = "define void @f() {\n  ret void\n}\n"
		counts = ":ir\nf\n742261418966908927\n1\n42\n" // with LLVM's hash of a single block
	)
	status, _, stderr := irprofWith(t, module, "annotate", "--profile", oracle.TempFile(t, "f.proftext", counts), "-")
	_, command, found := strings.Cut(stderr, "  opt ")
	if status != exitTrouble || !found {
		t.Fatalf("status %d: %s", status, stderr)
	}

	p, err := serialize.ReadInstr(strings.NewReader(counts), nil)
	if err != nil {
		t.Fatal(err)
	}
	merged := filepath.Join(t.TempDir(), "merged.profdata")
	if err := serialize.WriteFile(t.Context(), merged, p, nil); err != nil {
		t.Fatal(err)
	}
	names := strings.NewReplacer("MERGED.profdata", merged, "FILE", oracle.TempFile(t, "f.ll", module), "OUT.ll", "-")
	annotated := oracle.Run(t, "opt-22", strings.Fields(names.Replace(command))...)
	if !strings.Contains(string(annotated), `"function_entry_count", i64 42`) {
		t.Errorf("the command gives:\n%s", annotated)
	}
}
