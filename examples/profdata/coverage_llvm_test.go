package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// TestCoveragePipelines runs Rust's coverage tools with LLVM's llvm-profdata and
// with the stand-in, and wants the same reports.
func TestCoveragePipelines(t *testing.T) {
	// This release of Rust has LLVM 22.
	cargo := oracle.CondaTool(t, "rust", "rust=1.96", "cargo")
	plugin := oracle.CondaTool(t, "cargo-llvm-cov", "cargo-llvm-cov", "cargo-llvm-cov")
	llvmCov := oracle.Tool(t, "llvm-cov-22")
	theirs := oracle.Tool(t, llvmProfdata)
	ours := linkAsLLVM(t)

	crate := t.TempDir()
	if err := os.CopyFS(crate, os.DirFS("testdata/crate")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(crate)
	path := []string{filepath.Dir(cargo), filepath.Dir(plugin), os.Getenv("PATH")}
	t.Setenv("PATH", strings.Join(path, string(filepath.ListSeparator)))
	t.Setenv("CARGO_HOME", t.TempDir())
	t.Setenv("LLVM_COV", llvmCov)
	const target = "target/llvm-cov-target"

	// sameReport also wants a line that shows that there were counts to report.
	sameReport := func(t *testing.T, wantLine string, report func(profdata string) string) {
		want := report(theirs)
		got := report(ours)
		if got != want || !strings.Contains(got, wantLine) {
			t.Errorf("%s, in\n%s", firstDifference(got, want), got)
		}
	}
	const loopBody = "DA:7,237\n" // the steps from 27, 6 and 97: 111 + 8 + 118

	t.Run("cargo-llvm-cov", func(t *testing.T) {
		sameReport(t, loopBody, func(profdata string) string {
			t.Setenv("LLVM_PROFDATA", profdata)
			return string(oracle.Run(t, cargo, "llvm-cov", "--offline", "--lcov"))
		})
	})

	// Newer releases of grcov than Debian 12's pass the names of the raw files on standard input.
	t.Run("list on standard input", func(t *testing.T) {
		raws, _ := filepath.Glob(target + "/*.profraw")
		sameReport(t, "DA:7,", func(profdata string) string {
			merged := filepath.Join(t.TempDir(), "grcov.profdata")
			merge := exec.CommandContext(t.Context(), profdata, "merge", "-f", "-", "-sparse", "-o", merged)
			merge.Stdin = strings.NewReader(strings.Join(raws, "\n") + "\n")
			if output, err := merge.CombinedOutput(); err != nil || len(output) > 0 {
				t.Fatalf("%s: %v: %s", profdata, err, output)
			}
			program := target + "/debug/shapes"
			return string(oracle.Run(t, llvmCov, "export", program, "--instr-profile", merged, "--format", "lcov"))
		})
	})

	t.Run("grcov", func(t *testing.T) {
		sameReport(t, "DA:7,", func(profdata string) string {
			t.Setenv("RUSTC", rustcWithTools(t, map[string]string{"llvm-profdata": profdata, "llvm-cov": llvmCov}))
			report := oracle.Run(t, "grcov", target, "-b", target+"/debug", "-s", ".",
				"-t", "lcov", "--keep-only", "src/*")
			// Its order of files and functions changes from run to run.
			return strings.Join(slices.Sorted(strings.Lines(string(report))), "")
		})
	})
}

// rustcWithTools returns a rustc whose sysroot has only the given tools. That is
// where grcov looks for them.
func rustcWithTools(t *testing.T, tools map[string]string) string {
	sysroot := t.TempDir()
	host := strings.TrimSpace(string(oracle.Run(t, "rustc", "--print", "host-tuple")))
	bin := filepath.Join(sysroot, "lib", "rustlib", host, "bin")
	if err := os.MkdirAll(bin, 0o777); err != nil {
		t.Fatal(err)
	}
	for name, path := range tools {
		if err := os.Symlink(path, filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	rustc := filepath.Join(sysroot, "rustc")
	script := fmt.Sprintf("#!/bin/sh\n[ \"$2\" = sysroot ] && exec echo '%s'\nexec rustc \"$@\"\n", sysroot)
	if err := os.WriteFile(rustc, []byte(script), 0o777); err != nil {
		t.Fatal(err)
	}
	return rustc
}
