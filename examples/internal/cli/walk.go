package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/serialize"
)

// temporaryFiles matches the names under which [serialize.WriteFile] writes.
const temporaryFiles = ".pgokit-*.tmp"

// A weightedPath is a path to visit, and the weight of each time that its root was named.
type weightedPath struct {
	path    string
	weights []uint64
}

// A walker finds the files below directories.
type walker struct {
	files []serialize.File

	seen    map[identity]bool
	links   []weightedPath      // found, and yet to be followed
	leftOut map[string][]string // paths, by the reason

	output     fs.FileInfo // nil if there is none yet
	outputPath string      // with its links followed; "" for standard output
}

func newWalker(output Output) *walker {
	w := &walker{seen: map[identity]bool{}, leftOut: map[string][]string{}}
	if output.Path != Stdio {
		w.output, _ = os.Stat(output.Path)
		w.outputPath = followLinks(output.Path)
	} else if f, ok := output.Stdout.(*os.File); ok {
		w.output, _ = f.Stat()
	}
	return w
}

func (w *walker) walkAll(ctx context.Context, in Inputs) error {
	roots, err := w.takeNamed(in)
	if err != nil {
		return err
	}
	for _, root := range roots {
		if err := w.walk(ctx, root); err != nil {
			return err
		}
	}
	// Links come last, so that a file has the name and the weight of the directory that it is in.
	for len(w.links) > 0 {
		link := w.links[0]
		w.links = w.links[1:]
		if err := w.follow(ctx, link); err != nil {
			return err
		}
	}
	return nil
}

// takeNamed takes the files that were named outright, and returns the
// directories, each once, in the order of their paths. A path that leads nowhere
// is a mistake in the command: left to the merge, it might be skipped as a bad input.
func (w *walker) takeNamed(in Inputs) ([]weightedPath, error) {
	roots := map[identity]weightedPath{}
	var missing []*fs.PathError
	for _, input := range in {
		if input.Path == Stdio {
			w.files = append(w.files, input)
			continue
		}
		info, err := os.Stat(input.Path)
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			missing = append(missing, failed)
			continue
		}
		id := identify(input.Path, info)
		w.seen[id] = true
		if !info.IsDir() {
			w.files = append(w.files, input)
			continue
		}
		root := roots[id]
		root.path = min(cmp.Or(root.path, input.Path), input.Path)
		root.weights = append(root.weights, input.Weight)
		roots[id] = root
	}
	if len(missing) > 0 {
		least := slices.MinFunc(missing, func(a, b *fs.PathError) int { return cmp.Compare(a.Path, b.Path) })
		return nil, &serialize.ReadError{Input: least.Path, Offset: -1, Err: least.Err}
	}
	return slices.SortedFunc(maps.Values(roots), func(a, b weightedPath) int { return cmp.Compare(a.path, b.path) }), nil
}

// walk visits what is in a directory, and leaves its links for later.
func (w *walker) walk(ctx context.Context, dir weightedPath) error {
	entries, err := os.ReadDir(dir.path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		found := weightedPath{path: join(dir.path, entry.Name()), weights: dir.weights}
		// The name decides, since such a file may be gone by the time that it is looked at.
		if isTemporary, _ := filepath.Match(temporaryFiles, entry.Name()); isTemporary {
			w.leaveOut(found, "an unfinished output")
			continue
		}
		if entry.Type()&fs.ModeSymlink != 0 {
			w.links = append(w.links, found)
			continue
		}
		if err := w.visit(ctx, found); err != nil {
			return err
		}
	}
	return nil
}

// follow visits what a link leads to.
func (w *walker) follow(ctx context.Context, link weightedPath) error {
	// A path may pass through only so many links, so a directory goes by its own.
	if info, err := os.Stat(link.path); err == nil && info.IsDir() {
		if link.path, err = filepath.EvalSymlinks(link.path); err != nil {
			return err
		}
	}
	return w.visit(ctx, link)
}

func (w *walker) visit(ctx context.Context, found weightedPath) error {
	info, err := os.Stat(found.path)
	if err != nil {
		w.visitBroken(found, err)
		return nil
	}
	id := identify(found.path, info)
	seen := w.seen[id]
	w.seen[id] = true
	switch {
	case info.IsDir() && seen:
	case info.IsDir():
		return w.walk(ctx, found)
	case seen:
		w.leaveOut(found, "an input already")
	case w.output != nil && os.SameFile(info, w.output):
		w.leaveOut(found, "the output")
	case !info.Mode().IsRegular():
		w.leaveOut(found, "not a regular file")
	default:
		w.take(found)
	}
	return nil
}

// visitBroken deals with a path that leads to no file.
func (w *walker) visitBroken(found weightedPath, err error) {
	switch {
	case isLinkLoop(err):
		w.leaveOut(found, "a loop of links")
	case followLinks(found.path) == w.outputPath:
		w.leaveOut(found, "the output")
	default:
		w.take(found) // the merge reports it, or skips it
	}
}

func (w *walker) take(found weightedPath) {
	for _, weight := range found.weights {
		w.files = append(w.files, serialize.File{Path: found.path, Weight: weight})
	}
}

func (w *walker) leaveOut(found weightedPath, reason string) {
	w.leftOut[reason] = append(w.leftOut[reason], found.path)
}

func (w *walker) printNotes(notes io.Writer) {
	for _, reason := range slices.Sorted(maps.Keys(w.leftOut)) {
		paths := w.leftOut[reason]
		for _, path := range paths[:min(len(paths), linesPerKind)] {
			fmt.Fprintf(notes, "note: %s is left out: it is %s\n", Printable(path), reason)
		}
		if more := len(paths) - linesPerKind; more > 0 {
			fmt.Fprintf(notes, "note: and %d more like these\n", more)
		}
	}
}

// join is filepath.Join without the cleaning, which would take "link/.." for ".".
func join(dir, name string) string {
	const separator = string(filepath.Separator)
	return strings.TrimRight(dir, separator) + separator + name
}

// followLinks returns the absolute path that a path leads to, even if no file is there.
func followLinks(path string) string {
	const maxLinks = 40 // as in Linux
	if wd, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = join(wd, path)
	}
	for range maxLinks {
		dir, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
		target, err := os.Readlink(path)
		if err != nil {
			return join(dir, name)
		}
		path = target
		if !filepath.IsAbs(target) {
			path = join(dir, target)
		}
	}
	return path
}
