package funcref_test

import (
	"debug/elf"
	"debug/gosym"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// functionsOf returns the names that a profile of a binary would have.
func functionsOf(t *testing.T, path string) []gosym.Func {
	f, err := elf.Open(path)
	if err != nil {
		t.Skipf("this test reads only ELF: %v", err)
	}
	defer f.Close() //nolint:errcheck // only read
	data, err := f.Section(".gopclntab").Data()
	if err != nil {
		t.Fatal(err)
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, f.Section(".text").Addr))
	if err != nil {
		t.Fatal(err)
	}
	return table.Funcs
}

// declared is the names of a package's types, and of its functions and methods, on any system.
type declared struct{ types, functions map[string]bool }

func declaredIn(t *testing.T, goroot, path string) declared {
	d := declared{types: map[string]bool{}, functions: map[string]bool{}}
	if path == "main" {
		path = "cmd/go"
	}
	for _, root := range []string{"src", "src/cmd/vendor"} {
		files, _ := os.ReadDir(filepath.Join(goroot, root, path)) // it is under just one of them
		for _, entry := range files {
			if !strings.HasSuffix(entry.Name(), ".go") || strings.HasSuffix(entry.Name(), "_test.go") {
				continue
			}
			name := filepath.Join(goroot, root, path, entry.Name())
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				switch node := node.(type) {
				case *ast.TypeSpec:
					d.types[node.Name.Name] = true
				case *ast.FuncDecl:
					d.functions[node.Name.Name] = true
				}
			}
		}
	}
	return d
}

func TestEverySymbolOfTheGoCommand(t *testing.T) {
	goroot := strings.TrimSpace(string(oracle.Run(t, "go", "env", "GOROOT")))
	packages := map[string]declared{}
	var parsed, methods, ambiguous, refused int
	for _, f := range functionsOf(t, filepath.Join(goroot, "bin", "go")) {
		s, err := funcref.ParseGoSymbol(f.Name)
		if err != nil {
			refused++
			isLinkers := strings.HasPrefix(f.Name, "type:") || strings.HasPrefix(f.Name, "go:")
			if !isLinkers && strings.Contains(f.Name, ".") {
				t.Errorf("%s is refused", f.Name)
			}
			continue
		}
		parsed++
		if s.String() != f.Name {
			t.Errorf("%s is spelled %s", f.Name, s)
		}
		if s.Receiver == "" {
			if s.Suffix != "" && !s.IsClosure() && !strings.Contains(s.Suffix, "wrap") {
				t.Errorf("%s is neither declared nor made of what is: %+v", f.Name, s)
			}
			continue
		}
		if _, ok := packages[s.Package]; !ok {
			packages[s.Package] = declaredIn(t, goroot, s.Package)
		}
		receiver, _, _ := strings.Cut(s.Receiver, "·")
		switch d := packages[s.Package]; {
		case d.types[receiver]:
			methods++
		case d.functions[receiver] && receiver != "init" && s.Suffix != "" && !s.Pointer:
			ambiguous++ // "p.F.G.func1", as ParseGoSymbol documents
		default:
			t.Errorf("%s is taken for a method of %s", f.Name, s.Receiver)
		}
	}
	t.Logf("%d parsed, with %d methods and %d inlined closures that look like them; %d refused", parsed, methods, ambiguous, refused)
	if methods < 1000 {
		t.Errorf("only %d methods", methods)
	}
}
