package serialize_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

func llvmMergeSample(t *testing.T, flags string, paths ...string) []byte {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	oracle.Run(t, "llvm-profdata-22", slices.Concat([]string{"merge", "--sample", "-o", out}, strings.Fields(flags), paths)...)
	return oracle.ReadFile(t, out)
}

// sampleForms pairs llvm-profdata's flags with our options.
func sampleForms() map[string]serialize.WriteOptions {
	return map[string]serialize.WriteOptions{
		"--text":                     {Format: serialize.SampleText},
		"--binary":                   {Format: serialize.SampleBinary},
		"--extbinary":                {},
		"--extbinary --use-md5":      {MD5: true},
		"--extbinary --split-layout": {SplitLayout: true},
	}
}

// withoutMetadata cuts an ext-binary file's last section, whose entries LLVM
// writes in the order of a hash table, and that section's flags and size.
func withoutMetadata(file []byte) []byte {
	entry := 18 + 32*(binary.LittleEndian.Uint64(file[10:])-1)
	return slices.Concat(file[:entry], file[entry+32:binary.LittleEndian.Uint64(file[entry+16:])])
}

// compareWithLLVM writes the profile at path in one form, as LLVM does too.
func compareWithLLVM(t *testing.T, path, flags string, opts serialize.WriteOptions) {
	t.Helper()
	s := mergeSampleFiles(t, path)
	special := s.Flags()&(profile.SampleContextSensitive|profile.SampleProbeBased) != 0
	if opts.Format == serialize.SampleBinary && special || opts.SplitLayout && s.Flags()&profile.SampleContextSensitive != 0 {
		return // we refuse, and LLVM fails or writes a file that it cannot read
	}
	text := codectest.SampleText(t, s)
	if opts.Format == 0 && strings.Contains(text, ": vtables ") {
		flags += " --extbinary-write-vtable-type-prof" // or LLVM drops them
	}
	ours, theirs := codectest.Write(t, s, &opts), llvmMergeSample(t, flags, path)
	if opts.MD5 {
		// LLVM sorts by the names while it has them, and by GUID from its second pass on.
		theirs = llvmMergeSample(t, flags, oracle.TempFile(t, "hashed", theirs))
	}
	if opts.MD5 && s.Flags()&profile.SampleUniqueNames != 0 {
		theirs[18+32+8+4] |= 4 // the flag that LLVM forgets
	}
	if opts.Format != serialize.SampleText && s.Summary().TotalCount == math.MaxUint64 {
		// LLVM's stored summary wraps, so only the content can agree.
		codectest.Equal(t, codectest.Sample(t, ours), codectest.Sample(t, theirs))
		return
	}
	if opts.Format == 0 && (special || strings.Contains(text, " !")) {
		// The metadata must mean the same to LLVM, where LLVM keeps it at all.
		if got := llvmMergeSample(t, "--text", oracle.TempFile(t, "ours", ours)); !opts.MD5 && string(got) != text {
			t.Errorf("%s: LLVM reads our file as\n%s\nwant\n%s", flags, got, text)
		}
		if s.Flags()&(profile.SampleContextSensitive|profile.SamplePreInlined) != 0 || !strings.Contains(text, "!Attributes") {
			codectest.Equal(t, codectest.Sample(t, ours), codectest.Sample(t, theirs))
		}
		ours, theirs = withoutMetadata(ours), withoutMetadata(theirs)
	}
	if !bytes.Equal(ours, theirs) {
		t.Errorf("%s: bytes differ from LLVM's for\n%s", flags, text)
	}
}

func TestSampleCorpusEqualsLLVM(t *testing.T) {
	for _, path := range oracle.Shared(t, "corpus/sample/*") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			_, _, llvmErr := oracle.Try(t, "llvm-profdata-22", "show", "--sample", path)
			if _, err := serialize.ReadFile[*profile.Sample](t.Context(), path, nil); (err == nil) != (llvmErr == nil) {
				t.Fatalf("we say %v, and LLVM %v", err, llvmErr)
			} else if err != nil {
				return // not a profile
			}
			for flags, opts := range sampleForms() {
				if filepath.Base(path) != "md5-collision.proftext" {
					compareWithLLVM(t, path, flags, opts)
				} else if got := mergeSampleFiles(t, path).Len(); got != 2 { // LLVM fuses them
					t.Errorf("%d functions, want 2", got)
				}
			}
		})
	}
}

func TestRandomSamplesEqualLLVM(t *testing.T) {
	oracle.Tool(t, "llvm-profdata-22")
	for seed := range 24 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			gen := &profiletest.Options{Refs: profiletest.Names(), Counts: rapid.Uint64Range(0, 1<<50), Basic: true, Contexts: seed%3 == 1, Probes: seed%3 == 2}
			s := profiletest.Samples(gen).Filter(func(s *profile.Sample) bool { return s.Len() > 1 }).Example(seed)
			path := oracle.TempFile(t, "in", codectest.SampleText(t, s))
			for flags, opts := range sampleForms() {
				compareWithLLVM(t, path, flags, opts)
			}
			codectest.Equal(t, codectest.Sample(t, llvmMergeSample(t, "--extbinary --compress-all-sections", path)), s)
			compressed := oracle.TempFile(t, "compressed", codectest.Write(t, s, &serialize.WriteOptions{Compress: true}))
			codectest.Equal(t, codectest.Sample(t, llvmMergeSample(t, "--text", compressed)), s)
		})
	}
}

func TestOlderLLVMSamplesAreRead(t *testing.T) {
	const text = "main:900:3/ 1: 300 f:20 g:200/ 4.1: f:100/  1: 100/g:5:5"
	in, out := oracle.TempFile(t, "in", codectest.Lines(text)), filepath.Join(t.TempDir(), "out")
	for _, release := range []string{"14", "16", "19"} {
		for _, flag := range []string{"--binary", "--extbinary"} {
			oracle.Run(t, "llvm-profdata-"+release, "merge", "--sample", flag, in, "-o", out)
			codectest.Equal(t, mergeSampleFiles(t, out), codectest.SampleOf(t, text))
		}
	}
}

func TestAndroidSamplesEqualLLVM(t *testing.T) {
	paths := oracle.Shared(t, "corpus/android-sample/*")
	merged := mergeSampleFiles(t, paths...)
	theirs := llvmMergeSample(t, "--extbinary", paths...)
	if !bytes.Equal(codectest.Write(t, merged, nil), theirs) {
		t.Error("ext-binary differs from LLVM's")
	}
	text := llvmMergeSample(t, "--text", oracle.TempFile(t, "merged", theirs))
	if codectest.SampleText(t, merged) != string(text) {
		t.Error("text differs from LLVM's")
	}
	if !bytes.Equal(codectest.Write(t, codectest.Sample(t, text), nil), llvmMergeSample(t, "--extbinary", oracle.TempFile(t, "text", text))) {
		t.Error("ext-binary from text differs from LLVM's")
	}

	slices.Reverse(paths)
	for _, workers := range []int{1, 7} {
		again, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), filesOf(paths...), &serialize.MergeOptions{Workers: workers})
		if err != nil || !again.Equal(merged) {
			t.Errorf("reversed on %d workers: another result, or %v", workers, err)
		}
	}
	hashed := oracle.TempFile(t, "md5", codectest.Write(t, merged, &serialize.WriteOptions{MD5: true, Compress: true}))
	named := oracle.TempFile(t, "named", theirs)
	if !mergeSampleFiles(t, hashed, named).Equal(mergeSampleFiles(t, named, named)) {
		t.Error("the profile and its MD5 copy do not add up to twice the profile")
	}
}

const moduleForOpt = `
declare void @hot()
declare void @cold()
define void @f.__uniq.1(i1 %c) "use-sample-profile" "sample-profile-suffix-elision-policy"="selected" !dbg !3 {
  br i1 %c, label %a, label %b
a:
  call void @hot(), !dbg !DILocation(line: 2, scope: !3)
  ret void
b:
  call void @cold(), !dbg !DILocation(line: 3, scope: !3)
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "f.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f.__uniq.1", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
`

// The compiler, unlike llvm-profdata, finds functions through the offset table.
func TestOptLoadsOurSamples(t *testing.T) {
	module := oracle.TempFile(t, "f.ll", moduleForOpt)
	plain := codectest.SampleOf(t, "big:999:1/ 1: g:9/f.__uniq.1:100:100/ 1: 70/ 2: 30/ !Attributes: 1/z:1:1")
	contexts := codectest.SampleOf(t, "[big]:999:1/[big:1 @ g]:9:1/[f.__uniq.1]:100:100/ 1: 70/ 2: 30/[z]:1:1")
	for _, opts := range []serialize.WriteOptions{
		{Format: serialize.SampleText}, {Format: serialize.SampleBinary}, {}, {MD5: true}, {Compress: true},
		{SplitLayout: true}, {MD5: true, Compress: true}, {MD5: true, Compress: true, SplitLayout: true},
	} {
		for s, want := range map[*profile.Sample]string{plain: "i32 71, i32 31}", contexts: "i32 70, i32 30}"} {
			path := filepath.Join(t.TempDir(), "profile")
			if err := serialize.WriteFile(t.Context(), path, s, &opts); errors.Is(err, serialize.ErrUnrepresentable) && s == contexts {
				continue
			} else if err != nil {
				t.Fatal(err)
			}
			ir := string(oracle.Run(t, "opt-22", "-passes=sample-profile", "-sample-profile-file="+path, "-S", module))
			if !strings.Contains(ir, `!{!"branch_weights", `+want) {
				t.Errorf("%+v, flags %v: no weights %s in\n%s", opts, s.Flags(), want, ir)
			}
		}
	}
}
