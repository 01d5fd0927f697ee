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
)

// buildSSA loads the packages that the patterns match, and returns them sorted, in the form that gossa takes.
func buildSSA(ctx context.Context, tags string, patterns []string) ([]*ssa.Package, error) {
	loaded, err := loadPackages(ctx, packages.LoadSyntax, tags, patterns)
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
		BuildFlags: []string{"-tags=" + tags},
		Env:        append(os.Environ(), "GOTMPDIR="+work),
	}
	loaded, err := packages.Load(config, patterns...)
	if err != nil {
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
