package project

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/loss"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/model/samples"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func same[T comparable](t *testing.T, public, internal T) {
	t.Helper()
	if public != internal {
		t.Errorf("the API has %v, but the code below it has %v", public, internal)
	}
}

// The API spells its values out, so that go doc shows them.
func TestPublicValuesAreTheInternalOnes(t *testing.T) {
	same(t, loss.Kind(profile.LossSaturated), loss.Saturated)
	same(t, loss.Kind(profile.LossConflict), loss.Conflict)
	same(t, loss.Kind(profile.LossAmbiguous), loss.Ambiguous)
	same(t, loss.Kind(profile.LossSkippedInput), loss.SkippedInput)
	same(t, loss.Kind(profile.LossCut), loss.Cut)
	same(t, loss.Kind(profile.LossUnstored), loss.Unstored)
	same(t, loss.Kind(profile.LossVersion), loss.Version)
	same(t, loss.Kind(profile.LossRemoved), loss.Removed)
	same(t, loss.Kind(profile.LossRepeated), loss.Repeated)

	same(t, samples.Flags(profile.SampleContextSensitive), samples.ContextSensitive)
	same(t, samples.Flags(profile.SampleProbeBased), samples.ProbeBased)
	same(t, samples.Flags(profile.SampleFlowSensitive), samples.FlowSensitive)
	same(t, samples.Flags(profile.SamplePreInlined), samples.PreInlined)
	same(t, samples.Flags(profile.SamplePartial), samples.Partial)
	same(t, samples.Flags(profile.SampleUniqueNames), samples.UniqueNames)
	same(t, profile.AttributeShouldBeInlined, samples.ShouldBeInlined)
	same(t, profile.AttributeDuplicatedInBase, samples.DuplicatedInBase)

	same(t, instr.Flags(profile.InstrIR)<<instr.PublicShift, instr.IR)
	same(t, instr.Flags(profile.InstrContextSensitive)<<instr.PublicShift, instr.Context)
	same(t, instr.Flags(profile.InstrEntryFirst)<<instr.PublicShift, instr.EntryFirst)
	same(t, instr.Flags(profile.InstrLoopEntries)<<instr.PublicShift, instr.LoopEntries)
	same(t, instr.Flags(profile.InstrByteCoverage)<<instr.PublicShift, instr.ByteCoverage)
	same(t, instr.Flags(profile.InstrEntryOnly)<<instr.PublicShift, instr.EntryOnly)
	same(t, instr.Flags(profile.InstrTemporal)<<instr.PublicShift, instr.Temporal)
	same(t, profile.MarkNone, profile.Mark(instr.Unmarked))
	same(t, profile.MarkWarm, profile.Mark(instr.Warm))
	same(t, profile.MarkHot, profile.Mark(instr.Hot))
	same(t, profile.ValueCallTarget, profile.ValueKind(instr.CallTarget))
	same(t, profile.ValueMemOpSize, profile.ValueKind(instr.MemOpSize))
	same(t, profile.ValueVTable, profile.ValueKind(instr.VTable))

	same(t, errors.Is(serialize.ErrUnsupported, errors.ErrUnsupported), true)
}

// publicFiles parses the files of the public packages, by their paths, leaving out tests.
func publicFiles(t *testing.T) map[string]*ast.File {
	files := map[string]*ast.File{}
	for name, text := range filesEnding(t, ".go") {
		if isInternal(name) || strings.HasPrefix(name, "examples/") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, 0)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = file
	}
	return files
}

// internalNames lists the things of internal packages that a part of a file mentions.
func internalNames(file *ast.File, part ast.Node) (names []string) {
	internal := map[string]bool{}
	for _, spec := range file.Imports {
		if imported := strings.Trim(spec.Path.Value, `"`); strings.HasPrefix(imported, module+"internal/") {
			internal[path.Base(imported)] = true
		}
	}
	for node := range ast.Preorder(part) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if pkg, ok := selector.X.(*ast.Ident); ok && internal[pkg.Name] {
				names = append(names, pkg.Name+"."+selector.Sel.Name)
			}
		}
	}
	return names
}

func TestGoDocShowsNoInternalValue(t *testing.T) {
	for name, file := range publicFiles(t) {
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || !spec.Names[0].IsExported() {
				continue
			}
			for _, internal := range internalNames(file, spec) {
				// An error is the same value as the one below it, as in package os.
				if !strings.HasPrefix(spec.Names[0].Name, "Err") {
					t.Errorf("%s: %s is shown as %s", name, spec.Names[0], internal)
				}
			}
		}
	}
}
