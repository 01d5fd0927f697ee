package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/packages"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// A goBuild is the packages that explain builds.
type goBuild struct {
	tags     string
	patterns []string
	dir      string // for all that the build writes, but its cache
}

func (b goBuild) explain(ctx context.Context, g *profile.CallGraph) ([]serialize.GoDecision, error) {
	modules, err := b.modules(ctx, g)
	if err != nil {
		return nil, err
	}
	b.dir, err = cli.TempDir(ctx, "gopgo-explain-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(b.dir) //nolint:errcheck // nothing can be done about it

	// The input may have been a pipe, or a preprofile, which go build does not take.
	pgo := filepath.Join(b.dir, "default.pgo")
	if err := serialize.WriteFile(ctx, pgo, g, nil); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(b.dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close() //nolint:errcheck // it is about to be removed
	if err := b.run(ctx, log, append(serialize.GoExplainFlags(modules...), "-pgo="+pgo)); err != nil {
		return nil, b.whyFailed(ctx, log, err)
	}
	if _, err := log.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return serialize.ExplainGo(ctx, log, g, &serialize.ReadOptions{Name: "the output of go build"})
}

// modules returns a pattern for each module that has a named package or a hot
// caller. A whole module is listed, since it may inline the caller anywhere.
func (b goBuild) modules(ctx context.Context, g *profile.CallGraph) ([]string, error) {
	const mode = packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedModule
	named, err := loadPackages(ctx, mode, b.tags, b.patterns)
	if err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, pkg := range named {
		wanted[pkg.PkgPath] = true
	}
	for e := range g.HotEdges(profile.DefaultHotPercent) {
		symbol, _ := funcref.ParseGoSymbol(e.Caller) // another name has no package
		wanted[symbol.Package] = true
	}
	patterns := map[string]bool{}
	for pkg := range packages.Postorder(named) {
		if pkg.Module != nil && wanted[pkg.PkgPath] {
			patterns[pkg.Module.Path+"/..."] = true
		}
	}
	return slices.Sorted(maps.Keys(patterns)), nil
}

func (b goBuild) run(ctx context.Context, stderr io.Writer, flags []string) error {
	args := []string{"build", "-o", os.DevNull, "-json=false"}
	if b.tags != "" {
		args = append(args, "-tags="+b.tags)
	}
	cmd := exec.CommandContext(ctx, "go", slices.Concat(args, flags, []string{"--"}, b.patterns)...)
	cmd.Env = append(os.Environ(), "GOTMPDIR="+b.dir)
	cmd.Stderr = stderr
	// An interrupt lets the go command stop its compilers. If it is slow to, it is killed.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 200 * time.Millisecond
	return cmd.Run()
}

// whyFailed finds the cause of a failed build, which is buried in its debugging output.
func (b goBuild) whyFailed(ctx context.Context, log *os.File, failure error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var plain bytes.Buffer
	if err := b.run(ctx, &plain, []string{"-pgo=off"}); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, strings.TrimSpace(plain.String()))
	}
	const tailSize = 1 << 10
	size, _ := log.Seek(0, io.SeekEnd) // without the output, the message is still of use
	tail, _ := io.ReadAll(io.NewSectionReader(log, max(size-tailSize, 0), tailSize))
	return fmt.Errorf("this Go toolchain does not take the profile, or the debugging flags that explain needs: %w\n%s",
		failure, bytes.TrimSpace(tail))
}
