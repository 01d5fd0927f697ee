//go:build unix

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// makeTree enters a new directory, and makes each "FILE" and "LINK->TARGET" in it.
// A file holds its own path.
func makeTree(t *testing.T, entries string) {
	t.Chdir(t.TempDir())
	for entry := range strings.FieldsSeq(entries) {
		path, target, isLink := strings.Cut(entry, "->")
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		if isLink {
			err = cmp.Or(err, os.Symlink(target, path))
		} else {
			err = cmp.Or(err, os.WriteFile(path, []byte(path), 0o666))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// contents returns "WEIGHT,CONTENT" for each file, sorted.
func contents(files []serialize.File) string {
	var list []string
	for _, file := range files {
		data, err := os.ReadFile(file.Path)
		if err != nil {
			data = []byte("unreadable")
		}
		list = append(list, fmt.Sprintf("%d,%s", file.Weight, data))
	}
	slices.Sort(list)
	return strings.Join(list, " ")
}

func TestFiles(t *testing.T) {
	chain := "c0/f"
	for i := range 60 {
		chain += fmt.Sprintf(" c%d/next->../c%d", i, i+1)
	}
	for name, test := range map[string]struct{ tree, inputs, output, want, note string }{
		"a linked subdirectory":  {tree: "d/a far/b d/l->../far", inputs: "d", want: "1,d/a 1,far/b"},
		"loops of directories":   {tree: "d/a d/s/b d/s/up->.. d/here->.", inputs: "d", want: "1,d/a 1,d/s/b"},
		"a loop of links":        {tree: "d/a d/x->y d/y->x", inputs: "d", want: "1,d/a", note: "a loop of links"},
		"a long chain":           {tree: chain + " c60/g", inputs: "c0", want: "1,c0/f 1,c60/g"},
		"a link to a sibling":    {tree: "d/a d/latest->a", inputs: "d", want: "1,d/a", note: "d/latest is left out"},
		"a link to another root": {tree: "a/l->../b b/f", inputs: "2,a 3,b", want: "3,b/f"},
		"a root within a root":   {tree: "d/a d/s/b", inputs: "d 5,d/s", want: "1,d/a 5,d/s/b"},
		"named twice":            {tree: "d/a f", inputs: "d 2,d/ f f", want: "1,d/a 1,f 1,f 2,d/a"},
		"dots after a link": {
			tree: "real/x/f real/profs/p profs/p lnk->real/x", inputs: "lnk/../profs", want: "1,real/profs/p",
		},
		"the output":             {tree: "d/a d/out", inputs: "d", output: "d/out", want: "1,d/a", note: "the output"},
		"a link to the output":   {tree: "d/a out d/l->../out", inputs: "d", output: "out", want: "1,d/a"},
		"an output yet to be":    {tree: "d/a d/l->../out", inputs: "d", output: "out", want: "1,d/a"},
		"the output, named":      {tree: "d/a d/out", inputs: "d d/out", output: "d/out", want: "1,d/a 1,d/out"},
		"a temporary file":       {tree: "d/a d/.pgokit-X.tmp", inputs: "d", want: "1,d/a", note: "unfinished"},
		"a temporary one, named": {tree: ".pgokit-X.tmp", inputs: ".pgokit-X.tmp", want: "1,.pgokit-X.tmp"},
		"a dangling link":        {tree: "d/a d/l->gone", inputs: "d", want: "1,d/a 1,unreadable"},
		"a name with controls":   {tree: "d/a d/\x1b->a", inputs: "d", want: "1,d/a", note: `"d/\x1b"`},
	} {
		t.Run(name, func(t *testing.T) {
			makeTree(t, test.tree)
			var in Inputs
			for line := range strings.FieldsSeq(test.inputs) {
				if err := in.AddLine(line); err != nil {
					t.Fatal(err)
				}
			}
			var notes strings.Builder
			files, err := new(Opener).Files(t.Context(), in, Output{Path: cmp.Or(test.output, Stdio)}, &notes)
			if got := contents(files); err != nil || got != test.want || !strings.Contains(notes.String(), test.note) {
				t.Errorf("got %q, %v, with notes %q", got, err, &notes)
			}
		})
	}
}

func TestRedirectedOutputAndPipesAreLeftOut(t *testing.T) {
	makeTree(t, "d/a d/out")
	stdout, err := os.OpenFile("d/out", os.O_WRONLY|os.O_APPEND, 0)
	if err := errors.Join(err, syscall.Mkfifo("d/pipe", 0o666)); err != nil {
		t.Fatal(err)
	}
	defer stdout.Close() //nolint:errcheck // nothing was written
	files, err := new(Opener).Files(t.Context(), Inputs{{Path: "d"}}, Output{Path: Stdio, Stdout: stdout}, io.Discard)
	if err != nil || len(files) != 1 || files[0].Path != "d/a" {
		t.Errorf("got %v, %v", files, err)
	}
}

// The package cannot import the code that names the library's temporary files.
func TestTheLibrarysTemporaryFileIsLeftOut(t *testing.T) {
	makeTree(t, "d/a")
	p, err := serialize.ReadSample(strings.NewReader("f:1:1\n 1: 1\n 1: vtables V:1\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	var files []serialize.File
	var notes strings.Builder
	whileWriting := func(profile.Loss) {
		files, _ = new(Opener).Files(t.Context(), Inputs{{Path: "d"}}, Output{Path: "d/out"}, &notes)
	}
	opts := &serialize.WriteOptions{Format: serialize.SampleBinary, OnLoss: whileWriting}
	err = serialize.WriteFile(t.Context(), "d/out", p, opts)
	if err != nil || len(files) != 1 || !strings.Contains(notes.String(), "unfinished") {
		t.Errorf("got %v, %v, with notes %q", files, err, &notes)
	}
}

// A randomTree is what was made, as a model that does not look at the disk.
type randomTree struct {
	dirs, files []string
	leadsTo     map[string][]string // from a directory, by its entries and links
}

func drawTree(t *rapid.T, root, output string) randomTree {
	tree := randomTree{dirs: []string{root}, leadsTo: map[string][]string{}}
	for i := range rapid.IntRange(1, 30).Draw(t, "entries") {
		dir := rapid.SampledFrom(tree.dirs).Draw(t, "in")
		path := fmt.Sprint(dir, "/", rapid.SampledFrom([]string{"a", "z"}).Draw(t, "name"), i)
		target := path
		kinds := []string{"directory", "file", "link", "link", "hard link", "loop", "temporary", "to the output"}
		var err error
		switch kind := rapid.SampledFrom(kinds).Draw(t, "kind"); {
		case kind == "directory":
			tree.dirs = append(tree.dirs, path)
			err = os.Mkdir(path, 0o777)
		case kind == "link":
			target = rapid.SampledFrom(slices.Concat(tree.dirs, tree.files)).Draw(t, "target")
			spelled := target
			if rapid.Bool().Draw(t, "relative") {
				spelled, _ = filepath.Rel(dir, target)
			}
			err = os.Symlink(spelled, path)
		case kind == "hard link" && len(tree.files) > 0:
			target = rapid.SampledFrom(tree.files).Draw(t, "target")
			err = os.Link(target, path)
		case kind == "loop":
			err = os.Symlink(path, path)
		case kind == "temporary":
			err = os.WriteFile(fmt.Sprint(dir, "/.pgokit-", i, ".tmp"), []byte("half:1:0\n"), 0o666)
		case kind == "to the output":
			err = os.Symlink(output, path)
		default:
			tree.files = append(tree.files, path)
			err = os.WriteFile(path, []byte(path+":1:0\n"), 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
		tree.leadsTo[dir] = append(tree.leadsTo[dir], target)
	}
	return tree
}

// reachable returns the count that each file below the roots should have: one.
func (tree randomTree) reachable(roots []string) map[string]uint64 {
	counts := map[string]uint64{}
	queue := slices.Clone(roots)
	for i := 0; i < len(queue); i++ {
		for _, next := range tree.leadsTo[queue[i]] {
			if slices.Contains(tree.files, next) {
				counts[next] = 1
			} else if !slices.Contains(queue, next) {
				queue = append(queue, next)
			}
		}
	}
	return counts
}

func TestEachFileCountsOnce(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		root := filepath.Join(base, "tree")
		if err := errors.Join(os.RemoveAll(root), os.Mkdir(root, 0o777)); err != nil {
			t.Fatal(err)
		}
		output := Output{Path: root + "/out"}
		tree := drawTree(t, root, output.Path)
		roots := rapid.SliceOfNDistinct(rapid.SampledFrom(tree.dirs), 1, 3, rapid.ID).Draw(t, "roots")
		var in Inputs
		for _, dir := range roots {
			in.Add(dir, 1)
		}

		// The second run finds the output of the first.
		var first []serialize.File
		for run := range 2 {
			files, err := new(Opener).Files(t.Context(), in, output, io.Discard)
			if err != nil || run > 0 && !slices.Equal(files, first) {
				t.Fatalf("got %v, %v, after %v", files, err, first)
			}
			first = files
			slices.Reverse(in)

			merged, _, err := serialize.MergeFiles[*profile.Sample](t.Context(), files, nil)
			if err != nil {
				t.Fatal(err)
			}
			got := map[string]uint64{}
			for r := range merged.Records() {
				name, _ := r.Function().Name()
				got[name] = r.Total()
			}
			if want := tree.reachable(roots); !maps.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
			if err := os.WriteFile(output.Path, []byte("earlier:1:0\n"), fs.ModePerm); err != nil {
				t.Fatal(err)
			}
		}
	})
}
