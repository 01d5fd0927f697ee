package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/go/packages"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/profile/gossa"
)

// A goBuild is the packages that a command was given.
type goBuild struct {
	tags     string
	patterns []string
	named    []*packages.Package // with their imports and modules
	progress io.Writer           // nil unless it is a terminal
}

func (c *command) newBuild(ctx context.Context, tags string, patterns []string) (*goBuild, error) {
	const mode = packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedModule
	named, err := loadPackages(ctx, mode, tags, patterns)
	b := &goBuild{tags: tags, patterns: patterns, named: named}
	if cli.IsTerminal(c.stderr) {
		b.progress = c.stderr
	}
	return b, err
}

// listing is newBuild and goBuild.listing in one.
func (c *command) listing(ctx context.Context, tags string, patterns []string) (*gossa.Listing, error) {
	build, err := c.newBuild(ctx, tags, patterns)
	if err != nil {
		return nil, err
	}
	return build.listing(ctx)
}

// listing builds the packages, and returns what the compiler says they have.
func (b *goBuild) listing(ctx context.Context) (listing *gossa.Listing, err error) {
	err = b.read(ctx, gossa.ListingFlags(), func(output io.Reader) error {
		listing, err = gossa.ReadListing(ctx, output, b.named)
		return err
	})
	return listing, err
}

// read builds the packages with debugging flags, and gives consume the output as it comes.
func (b *goBuild) read(ctx context.Context, flags []string, consume func(io.Reader) error) error {
	output, input := io.Pipe()
	consumed := make(chan error)
	go func() {
		err := consume(output)
		// A failure of the build comes first, so it must run to its end.
		_, _ = io.Copy(io.Discard, output)
		consumed <- err
	}()

	watcher := &buildWatcher{progress: b.progress}
	for range packages.Postorder(b.named) {
		watcher.packages++
	}
	watcher.show()
	failure := b.run(ctx, io.MultiWriter(watcher, input), flags)
	watcher.erase()
	_ = input.Close() // which never fails
	err := <-consumed
	if failure != nil {
		return b.whyFailed(ctx, watcher.tail, failure)
	}
	return err
}

func (b *goBuild) run(ctx context.Context, stderr io.Writer, flags []string) error {
	// The go command leaves its work folder behind when it is interrupted.
	work, err := cli.TempDir(ctx, "gopgo-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work) //nolint:errcheck // nothing can be done about it
	args := []string{"build", "-o", os.DevNull, "-json=false"}
	if b.tags != "" {
		args = append(args, "-tags="+b.tags)
	}
	cmd := exec.CommandContext(ctx, "go", slices.Concat(args, flags, []string{"--"}, b.patterns)...)
	cmd.Env = append(os.Environ(), "GOTMPDIR="+work)
	cmd.Stderr = stderr
	// An interrupt lets the go command stop its compilers. If it is slow to, it is killed.
	cmd.Cancel = func() error {
		time.AfterFunc(200*time.Millisecond, func() { _ = cmd.Process.Kill() })
		return cmd.Process.Signal(os.Interrupt)
	}
	return cmd.Run()
}

// whyFailed finds the cause of a failed build, which is buried in its debugging output.
func (b *goBuild) whyFailed(ctx context.Context, tail []byte, failure error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var plain bytes.Buffer
	if err := b.run(ctx, &plain, []string{"-pgo=off"}); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, strings.TrimSpace(plain.String()))
	}
	return fmt.Errorf("this Go toolchain does not take the profile, or the debugging flags that gopgo needs: %w\n%s",
		failure, bytes.TrimSpace(tail))
}

// A buildWatcher sees the output of a build. It keeps the end, and shows how far the build is.
type buildWatcher struct {
	progress       io.Writer // may be nil
	done, packages int
	tail           []byte
}

const eraseLine = "\r\x1b[K"

func (w *buildWatcher) Write(p []byte) (int, error) {
	const header = "\n# " // of what one package has printed
	const tailSize = 1 << 10
	w.tail = append(w.tail, p...)
	if headers := bytes.Count(w.tail[max(len(w.tail)-len(p)-len(header)+1, 0):], []byte(header)); headers > 0 {
		w.done = min(w.done+headers, w.packages)
		w.show()
	}
	w.tail = slices.Delete(w.tail, 0, max(len(w.tail)-tailSize, 0))
	return len(p), nil
}

func (w *buildWatcher) show() {
	if w.progress != nil {
		fmt.Fprintf(w.progress, "%sbuilding: %d of %d packages", eraseLine, w.done, w.packages)
	}
}

func (w *buildWatcher) erase() {
	if w.progress != nil {
		fmt.Fprint(w.progress, eraseLine)
	}
}
