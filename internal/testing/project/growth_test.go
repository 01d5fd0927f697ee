package project

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

type renamable[P any] interface {
	profile.Profile
	Rename(func(funcref.Ref) funcref.Ref, *profile.TransformOptions) P
}

// withTenfold returns a real profile, and one of ten copies of it under different names.
func withTenfold[P renamable[P]](b *testing.B, path string) [2]profile.Profile {
	p, err := serialize.ReadFile[P](b.Context(), path, nil)
	if err != nil {
		b.Fatal(err)
	}
	copies := make([]profile.Input[P], 10)
	for i := range copies {
		copies[i].Profile = p.Rename(func(old funcref.Ref) funcref.Ref {
			if name, named := old.Name(); named {
				return funcref.Name(fmt.Sprint(name, i))
			}
			return old
		}, nil)
	}
	large, err := profile.Merge(b.Context(), copies, nil)
	if err != nil {
		b.Fatal(err)
	}
	return [2]profile.Profile{copies[0].Profile, large}
}

// BenchmarkGrowth runs whole processes on an input, and on one ten times as large.
func BenchmarkGrowth(b *testing.B) {
	profdata := oracle.Build(b, "profdata")
	merge := func(paths ...string) []string {
		return append([]string{profdata, "merge", "-o", os.DevNull}, paths...)
	}
	grow := func(name string, command func(b *testing.B, size int) []string) {
		b.Run(name, func(b *testing.B) { oracle.Growth(b, command(b, 0), command(b, 1)) })
	}
	goroot := strings.TrimSpace(string(oracle.Run(b, "go", "env", "GOROOT")))
	models := map[profile.Kind][2]profile.Profile{
		profile.KindSample:    withTenfold[*profile.Sample](b, oracle.Shared(b, "corpus/android-sample/libart_arm-2023-11-*")[0]),
		profile.KindInstr:     withTenfold[*profile.Instr](b, oracle.Shared(b, "corpus/android-instr/dex2oat*")[0]),
		profile.KindCallGraph: withTenfold[*profile.CallGraph](b, filepath.Join(goroot, "src", "cmd", "compile", "default.pgo")),
	}
	file := func(b *testing.B, format serialize.Format, size int) string {
		return oracle.TempFile(b, "input", codectest.Write(b, models[format.Kind()][size], &serialize.WriteOptions{Format: format}))
	}

	for _, format := range []serialize.Format{
		serialize.SampleText, serialize.SampleBinary, serialize.SampleExtBinary, serialize.SampleGCOV2,
		serialize.InstrText, serialize.InstrIndexed, serialize.Pprof, serialize.Preprofile,
	} {
		grow(format.String(), func(b *testing.B, size int) []string { return merge(file(b, format, size)) })
	}
	grow("sample-compbinary", func(b *testing.B, size int) []string {
		compact := oracle.TempFile(b, "compact", "")
		oracle.Run(b, "llvm-profdata-16", "merge", "--sample", "--compbinary", file(b, serialize.SampleBinary, size), "-o", compact)
		return merge(compact)
	})
	irprof := oracle.Build(b, "irprof")
	grow("ir", func(b *testing.B, size int) []string {
		const function = "define void @f%d(i1 %%c) {\n  br i1 %%c, label %%a, label %%a, !prof !0\na:\n  call void @g()\n  ret void\n}\n"
		return []string{irprof, "verify", oracle.TempFile(b, "ll", descending("!0 = !{!\"branch_weights\", i32 1, i32 2}\n", function, 20_000*(1+9*size)))}
	})

	for _, format := range []serialize.Format{serialize.SampleExtBinary, serialize.InstrIndexed, serialize.Pprof} {
		grow("larger-inputs/"+format.String(), func(b *testing.B, size int) []string {
			return merge(slices.Repeat([]string{file(b, format, size)}, 8)...)
		})
	}
	for _, corpus := range []string{"android-sample", "android-instr"} {
		grow("more-inputs/"+corpus, func(b *testing.B, size int) []string {
			return merge(slices.Repeat(oracle.Shared(b, "corpus/"+corpus), 1+9*size)...)
		})
	}

	shapes := [2]map[string][]byte{awkwardShapes(million / 10), awkwardShapes(million)}
	for _, name := range slices.Sorted(maps.Keys(shapes[0])) {
		grow("descending/"+name, func(b *testing.B, size int) []string { return merge(oracle.TempFile(b, name, shapes[size][name])) })
	}
}
