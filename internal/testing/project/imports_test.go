package project

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

const module = "github.com/pgokit/pgokit/"

// filesEnding returns the project's files with a suffix, by their paths from its root.
func filesEnding(t *testing.T, suffix string) map[string]string {
	root, files := os.DirFS(oracle.Root(t)), map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || name != "." && entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(name, suffix) {
			var data []byte
			data, err = fs.ReadFile(root, name)
			files[name] = strings.ReplaceAll(string(data), "\r\n", "\n")
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("no %s files: %v", suffix, err)
	}
	return files
}

// importGraph returns what each package imports, leaving out tests and the standard library.
func importGraph(t *testing.T) map[string][]string {
	graph := map[string][]string{}
	for name, text := range filesEnding(t, ".go") {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		imports := graph[path.Dir(name)]
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if host, _, _ := strings.Cut(imported, "/"); strings.Contains(host, ".") || imported == "C" {
				imports = append(imports, strings.TrimPrefix(imported, module))
			}
		}
		graph[path.Dir(name)] = imports
	}
	return graph
}

func TestImports(t *testing.T) {
	const (
		xxhash = "github.com/cespare/xxhash/v2 "
		text   = "golang.org/x/text/ github.com/klauspost/compress/ "
		core   = "funcref profile branchweight branchweight/cfg " + xxhash
	)
	// What each public package may reach, directly or through internal packages.
	allowed := map[string]string{
		".":                   "",
		"funcref":             "",
		"branchweight":        "",
		"branchweight/cfg":    "branchweight",
		"profile":             "funcref " + xxhash,
		"profile/annotate":    core,
		"profile/gossa":       core + "profile/annotate golang.org/x/tools/",
		"profile/profiletest": "funcref profile github.com/google/go-cmp/ pgregory.net/rapid",
		"verify":              core,
		"serialize":           "funcref profile github.com/google/pprof/profile " + text + xxhash,
		"serialize/llvmir":    core + text + "verify profile/annotate",
	}
	graph := importGraph(t)
	isInternal := func(pkg string) bool { return slices.Contains(strings.Split(pkg, "/"), "internal") }
	for pkg, imports := range graph {
		if strings.HasPrefix(pkg, "examples/") {
			if slices.ContainsFunc(imports, isInternal) {
				t.Errorf("%s imports something internal, which a user could not", pkg)
			}
			continue
		}
		rule, public := allowed[pkg]
		if !public {
			if !isInternal(pkg) {
				t.Errorf("%s is a new public package", pkg)
			}
			continue
		}
		seen := map[string]bool{}
		for queue := slices.Clone(imports); len(queue) > 0; queue = queue[1:] {
			imported := queue[0]
			permits := func(allow string) bool {
				return imported == allow || strings.HasSuffix(allow, "/") && strings.HasPrefix(imported, allow)
			}
			switch {
			case seen[imported]:
			case isInternal(imported):
				queue = append(queue, graph[imported]...)
			case !slices.ContainsFunc(strings.Fields(rule), permits):
				t.Errorf("%s reaches %s", pkg, imported)
			}
			seen[imported] = true
		}
	}
}
