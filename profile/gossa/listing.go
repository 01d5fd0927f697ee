package gossa

import (
	"context"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/gotool/gobuild"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/internal/source"
)

// ListingFlags returns the flags that make "go build" print what [ReadListing] reads.
// They take the place of any other -gcflags and -ldflags, and do not depend on a
// profile, so after the first time such a build comes from the cache.
func ListingFlags() []string {
	// For each package, the last flag that matches it holds.
	return []string{
		"-pgo=off",
		"-trimpath=false",
		"-buildvcs=false",
		"-ldflags=" + gobuild.LinkerFlags,
		"-gcflags=all=" + gobuild.LineFlags,
		"-gcflags=std=" + gobuild.NameFlags,
		"-gcflags=runtime=",
		"-gcflags=" + gobuild.LineFlags,
	}
}

// A Listing is the functions of a build, with their lines and calls, as the compiler
// names them when it looks up a profile. That is before it inlines anything.
//
// It is immutable, and safe for concurrent use.
type Listing struct {
	functions []*gobuild.Function
	// linked has what the linker kept. It is nil unless only programs were built.
	linked   map[string]bool
	commands []string // the import paths of the packages called main, sorted

	// packages says, for the unversioned prefix of each package, whether its calls are
	// judged. Those of the standard library are only where it is named.
	packages map[string]bool
	modules  map[string]string // the folder of each module, by its unversioned path and a slash
}

// ReadListing reads the standard error of a successful build with [ListingFlags].
// The packages are those that the build was given, loaded with [packages.NeedName],
// [packages.NeedImports], [packages.NeedDeps] and [packages.NeedModule].
//
// That output is no stable format; it is known to be understood for Go 1.26 and 1.27.
// An error is a *serialize.ReadError, and wraps serialize.ErrUnsupported if the output is unfamiliar.
func ReadListing(ctx context.Context, r io.Reader, named []*packages.Package) (*Listing, error) {
	program, err := gobuild.ReadProgram(source.NewContext(ctx, r, source.Limits{MaxSize: math.MaxInt64 / 2}))
	if err != nil {
		return nil, fault.Named("the output of go build", err)
	}
	l := &Listing{functions: program.Functions, packages: map[string]bool{}, modules: map[string]string{}}
	for pkg := range packages.Postorder(named) {
		l.packages[packageKey(pkg.PkgPath)] = pkg.Module != nil
		if pkg.Module != nil {
			l.modules[gosym.Unversioned(pkg.Module.Path+"/")] = pkg.Module.Dir
		}
	}
	for _, pkg := range named {
		l.packages[packageKey(pkg.PkgPath)] = true
		if pkg.Name == "main" {
			l.commands = append(l.commands, pkg.PkgPath)
		}
	}
	slices.Sort(l.commands)
	if len(l.commands) == len(named) && len(program.Linked) > 0 {
		l.linked = program.Linked
	}
	return l, nil
}

func packageKey(path string) string { return gosym.Unversioned(gosym.Prefix(path)) }

// isRemoved reports whether a package that the build lacks has gone from the program,
// and is not just one that it does not import. Of a library that cannot be told.
func (l *Listing) isRemoved(path string) bool {
	if l.linked == nil {
		return false
	}
	path = gosym.Unversioned(path + "/")
	for _, module := range slices.Backward(slices.Sorted(maps.Keys(l.modules))) {
		if folder, ok := strings.CutPrefix(path, module); ok {
			_, err := os.Stat(filepath.Join(l.modules[module], folder))
			return err != nil && l.modules[module] != ""
		}
	}
	host, _, _ := strings.Cut(path, "/")
	return strings.Contains(host, ".") // which no path of the standard library has
}
