package project

import (
	"bytes"
	"context"
	"errors"
	"go/ast"
	"go/types"
	"io"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
	"github.com/pgokit/pgokit/profile/gossa"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
	"github.com/pgokit/pgokit/verify"
)

// takersOfProfiles returns every exported function that takes a profile, by
// "package.Name" or "package.Type.Name". The methods of the models need no entry.
func takersOfProfiles(t *testing.T) map[string]any {
	module := smallModule(t)
	executable, err := native.Open(recordtest.Stored(t, "work-amd64"), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = executable.Close() })
	return map[string]any{
		"profile.Merge": func(ctx context.Context, p profile.Profile) (profile.Profile, error) {
			return profile.Merge(ctx, []profile.Input[profile.Profile]{{Profile: p}}, nil)
		},
		"annotate.FunctionsFrom": func(p *profile.Sample, bodies []annotate.Body) ([]*annotate.Result, error) {
			return annotate.FunctionsFrom(p, bodies)
		},
		"profile.CallGraphBlend.Add":  new(profile.CallGraphBlend).Add,
		"annotate.Function":           annotate.Function,
		"annotate.Functions":          annotate.Functions,
		"gossa.Describe":              gossa.Describe,
		"gossa.Listing.Describe":      new(gossa.Listing).Describe,
		"gossa.Listing.NewIndex":      new(gossa.Listing).NewIndex,
		"gossa.NewIndex":              gossa.NewIndex,
		"rematch.CallGraph":           rematch.CallGraph,
		"rematch.Instr":               rematch.Instr,
		"native.Executable.Describe":  executable.Describe,
		"llvmir.Module.CheckProfile":  module.CheckProfile,
		"rematch.Sample":              rematch.Sample,
		"verify.Profile":              verify.Profile,
		"serialize.ExplainGo":         serialize.ExplainGo,
		"serialize.Fingerprint":       serialize.Fingerprint,
		"serialize.ShrinkSample":      serialize.ShrinkSample,
		"serialize.Write":             serialize.Write,
		"serialize.WriteFile":         serialize.WriteFile,
		"serialize.Merger.AddProfile": serialize.NewMerger[profile.Profile](nil).AddProfile,
		"llvmir.Module.Annotate":      module.Annotate,
		"llvmir.Module.Describe":      module.Describe,
	}
}

func smallModule(t *testing.T) *llvmir.Module {
	module, err := llvmir.Read(strings.NewReader("define void @f() {\n  ret void\n}\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

// smallProfiles returns a profile of each model, none of them empty.
func smallProfiles(t *testing.T) (profiles []profile.Profile) {
	for _, text := range []string{"f:9:1\n 1: 9 g:9\n", ":ir\nf\n1\n1\n9\n", "GO PREPROFILE V1\nf\ng\n1 9\n"} {
		p, err := serialize.Read(strings.NewReader(text), nil)
		if err != nil {
			t.Fatal(err)
		}
		profiles = append(profiles, p)
	}
	return profiles
}

func TestNothingPanicsOnANilProfile(t *testing.T) {
	functions := takersOfProfiles(t)
	for _, p := range smallProfiles(t) {
		for method := range reflect.TypeOf(p).Methods() {
			functions[reflect.TypeOf(p).String()+"."+method.Name] = method.Func.Interface()
		}
	}
	for name, function := range functions {
		f := reflect.ValueOf(function)
		for i := range f.Type().NumIn() {
			for _, none := range nilProfiles(t, f.Type().In(i)) {
				args := plainArguments(t, f.Type())
				args[i] = none
				if failure := panicOf(f, args); failure != nil {
					t.Errorf("%s, with a nil %v as argument %d: %v", name, none.Type(), i, failure)
				}
			}
		}
	}
}

// nilProfiles returns the nil profiles that a parameter can take.
func nilProfiles(t *testing.T, parameter reflect.Type) (values []reflect.Value) {
	if parameter == reflect.TypeFor[profile.Profile]() {
		values = append(values, reflect.Zero(parameter))
	}
	for _, p := range smallProfiles(t) {
		if model := reflect.TypeOf(p); model.AssignableTo(parameter) {
			values = append(values, reflect.Zero(model))
		}
	}
	return values
}

// plainArguments returns arguments that are not at fault themselves.
func plainArguments(t *testing.T, function reflect.Type) (args []reflect.Value) {
	ready := []any{
		t.Context(), io.Discard, strings.NewReader(""), filepath.Join(t.TempDir(), "out"),
		0.5, 1, int64(1), uint64(1), funcref.Name("f"),
	}
	for _, p := range smallProfiles(t) {
		ready = append(ready, p)
	}
	for parameter := range function.Ins() {
		arg := reflect.Zero(parameter)
		switch parameter.Kind() {
		case reflect.Func:
			arg = returningZeros(parameter)
		case reflect.Pointer:
			arg = reflect.New(parameter.Elem())
		case reflect.Slice:
			arg = reflect.MakeSlice(parameter, 1, 1)
		}
		for _, value := range ready {
			if reflect.TypeOf(value).AssignableTo(parameter) {
				arg = reflect.ValueOf(value)
			}
		}
		args = append(args, arg)
	}
	return args
}

func returningZeros(function reflect.Type) reflect.Value {
	return reflect.MakeFunc(function, func([]reflect.Value) (results []reflect.Value) {
		for result := range function.Outs() {
			results = append(results, reflect.Zero(result))
		}
		return results
	})
}

// panicOf calls a function, and runs any iterator that it returns.
func panicOf(f reflect.Value, args []reflect.Value) (failure any) {
	defer func() { failure = recover() }()
	for _, result := range f.Call(args) {
		if result.Kind() == reflect.Func {
			result.Call([]reflect.Value{returningZeros(result.Type().In(0))})
		}
	}
	return nil
}

func TestEveryTakerOfProfilesIsTried(t *testing.T) {
	takers := takersOfProfiles(t)
	isProfile := regexp.MustCompile(`^(\*(profile\.)?(Sample|Instr|CallGraph)|(profile\.)?Profile|P|\[\]Input\[P\])$`)
	for name, file := range publicFiles(t) {
		for _, declaration := range file.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if !ok || !function.Name.IsExported() {
				continue
			}
			key := path.Base(path.Dir(name)) + "."
			if function.Recv != nil {
				receiver := types.ExprString(function.Recv.List[0].Type)
				typeName, _, _ := strings.Cut(strings.TrimPrefix(receiver, "*"), "[")
				if isProfile.MatchString(receiver) || !ast.IsExported(typeName) {
					continue
				}
				key += typeName + "."
			}
			key += function.Name.Name
			for _, parameter := range function.Type.Params.List {
				if isProfile.MatchString(types.ExprString(parameter.Type)) && takers[key] == nil {
					t.Errorf("takersOfProfiles lacks %s", key)
				}
			}
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

// Programs compare with ==, so a lookup must not wrap the cause.
func TestLookupsReturnErrNotFoundItself(t *testing.T) {
	absent := funcref.Name("absent")
	profiles := smallProfiles(t)
	sample, instr := profiles[0].(*profile.Sample), profiles[1].(*profile.Instr)
	contexts := codectest.SampleOf(t, "[f:1 @ absent]:1:1")
	record, recordErr := sample.Lookup(funcref.Name("f"))
	ext, indexed := codectest.Write(t, sample, nil), codectest.Write(t, instr, nil)
	sampleFile, sampleErr := serialize.OpenSample(bytes.NewReader(ext), int64(len(ext)), nil)
	instrFile, instrErr := serialize.OpenInstr(bytes.NewReader(indexed), int64(len(indexed)), nil)
	if err := errors.Join(recordErr, sampleErr, instrErr); err != nil {
		t.Fatal(err)
	}
	stack := []profile.Frame{{Function: funcref.Name("f")}, {Function: absent}}
	for i, err := range []error{
		errorOf(sample.Lookup(absent)), errorOf(sample.LookupAll(absent)), errorOf(sample.LookupStack(stack)),
		errorOf(contexts.Lookup(absent)), errorOf(record.Inlinee(profile.Location{}, absent)),
		errorOf(sampleFile.Lookup(absent)), errorOf(sampleFile.LookupAll(absent)), errorOf(sampleFile.LookupStack(stack)),
		errorOf(instr.Lookup(absent, 1)), errorOf(instr.LookupAll(absent)),
		errorOf(instrFile.Lookup(absent, 1)), errorOf(instrFile.LookupAll(absent)),
		errorOf(smallModule(t).Lookup(absent)),
	} {
		if err != funcref.ErrNotFound { //nolint:errorlint // what is tested
			t.Errorf("lookup %d: got %v", i, err)
		}
	}
}
