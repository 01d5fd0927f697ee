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

// The libraries from outside. A path that ends in a slash stands for all below it.
const (
	xxhash   = " github.com/cespare/xxhash/v2 "
	demangle = " github.com/ianlancetaylor/demangle "
	decoding = " golang.org/x/text/ github.com/klauspost/compress/ "
	machines = " golang.org/x/arch/ "
	goTools  = " golang.org/x/tools/ "
	testKits = " github.com/google/go-cmp/ pgregory.net/rapid "
)

// mayReach says what a package may import, directly or through internal packages.
// It is the table in docs/architecture.md.
func mayReach(pkg string) (allowed string, known bool) {
	const (
		core    = " funcref profile branchweight branchweight/cfg " + xxhash
		repairs = core + " profile/annotate profile/rematch " + demangle
	)
	switch {
	case strings.HasPrefix(pkg, "internal/codec/"), pkg == "internal/source", pkg == "internal/gotool/gobuild":
		return "funcref" + xxhash + decoding, true
	case strings.HasPrefix(pkg, "internal/machine"):
		return "funcref" + xxhash + machines + decoding, true
	case strings.HasPrefix(pkg, "internal/solve/"), pkg == "internal/release":
		return "", true
	case strings.HasPrefix(pkg, "internal/"):
		return "funcref" + xxhash, true
	}
	allowed, known = map[string]string{
		".":                   "",
		"funcref":             "",
		"branchweight":        "",
		"branchweight/cfg":    "branchweight",
		"profile":             "funcref" + xxhash,
		"profile/annotate":    core,
		"profile/rematch":     "funcref profile" + xxhash + demangle,
		"profile/native":      core + "profile/rematch" + demangle + decoding + machines,
		"profile/gossa":       repairs + goTools + decoding,
		"profile/profiletest": core + testKits,
		"verify":              core,
		"serialize":           "funcref profile" + xxhash + decoding,
		"serialize/llvmir":    repairs + "verify" + decoding,
	}[pkg]
	return allowed, known
}

func permits(allowed, imported string) bool {
	return slices.ContainsFunc(strings.Fields(allowed), func(allow string) bool {
		return imported == allow || strings.HasSuffix(allow, "/") && strings.HasPrefix(imported, allow)
	})
}

func isInternal(pkg string) bool { return strings.HasPrefix(pkg, "internal/") }

// reached returns what a package imports, directly or through internal packages.
func reached(graph map[string][]string, pkg string) []string {
	found := slices.Clone(graph[pkg])
	for i := 0; i < len(found); i++ {
		if !isInternal(found[i]) {
			continue
		}
		for _, imported := range graph[found[i]] {
			if !slices.Contains(found, imported) {
				found = append(found, imported)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestImports(t *testing.T) {
	graph := importGraph(t)
	for pkg, imports := range graph {
		if strings.HasPrefix(pkg, "internal/testing/") {
			continue
		}
		if strings.HasPrefix(pkg, "examples/") {
			for _, imported := range imports {
				if isInternal(imported) || permits(testKits+"github.com/google/pprof/ C", imported) {
					t.Errorf("%s imports %s, which a user's program could or would not", pkg, imported)
				}
			}
			continue
		}
		allowed, known := mayReach(pkg)
		if !known {
			t.Errorf("%s is a new public package", pkg)
			continue
		}
		for _, imported := range reached(graph, pkg) {
			switch {
			case strings.HasPrefix(imported, "internal/testing/"):
				t.Errorf("%s reaches %s, which is for tests", pkg, imported)
			case strings.HasPrefix(pkg, "internal/model/") && strings.HasPrefix(imported, "internal/codec/"):
				t.Errorf("the model %s reaches the codec %s", pkg, imported)
			case !isInternal(imported) && !permits(allowed, imported):
				t.Errorf("%s reaches %s", pkg, imported)
			}
		}
	}
}
