package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// buildSSA returns, in the form that gossa takes, the named packages and those that
// they import from modules, if the profile has samples in them. They are sorted.
func (b *goBuild) buildSSA(ctx context.Context, samples *profile.Sample) ([]*ssa.Package, error) {
	sampled := map[string]bool{}
	for ref := range samples.Refs() {
		name, _ := ref.Name()
		symbol, _ := funcref.ParseGoSymbol(name) // another name has no package
		sampled[symbol.Package] = true
	}
	patterns := slices.Clone(b.patterns)
	for pkg := range packages.Postorder(b.named) {
		// The go command takes either files or packages.
		if pkg.Module != nil && sampled[pkg.PkgPath] && !strings.HasSuffix(patterns[0], ".go") {
			patterns = append(patterns, pkg.PkgPath)
		}
	}
	loaded, err := loadPackages(ctx, packages.LoadSyntax, b.tags, patterns)
	if err != nil {
		return nil, err
	}
	program, pkgs := ssautil.Packages(loaded, ssa.GlobalDebug)
	program.Build()
	return pkgs, nil
}

// loadPackages returns the packages sorted, unless they or their imports have an error.
func loadPackages(
	ctx context.Context, mode packages.LoadMode, tags string, patterns []string,
) ([]*packages.Package, error) {
	// The go command leaves its work folder behind when it is interrupted.
	work, err := cli.TempDir(ctx, "gopgo-load-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work) //nolint:errcheck // nothing can be done about it
	config := &packages.Config{
		Context:    ctx,
		Mode:       mode,
		BuildFlags: []string{"-pgo=off"}, // or loading would compile everything for a default.pgo
		Env:        append(os.Environ(), "GOTMPDIR="+work),
	}
	if tags != "" {
		config.BuildFlags = append(config.BuildFlags, "-tags="+tags)
	}
	loaded, err := packages.Load(config, patterns...)
	if err != nil {
		// What the go command said is enough.
		if _, said, ok := strings.Cut(err.Error(), ": stderr: "); ok {
			return nil, errors.New(strings.TrimSpace(said))
		}
		return nil, err
	}
	if len(loaded) == 0 {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	for pkg := range packages.Postorder(loaded) {
		for _, problem := range pkg.Errors {
			err = errors.Join(err, problem)
		}
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return cmp.Compare(a.ID, b.ID) })
	return loaded, nil
}
