//go:build unix

package project

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// A phase brings a process to the moment for its signal. The input is a named
// pipe, so the test knows how far the process has read.
type phase struct {
	name  string
	reach func(p *process) error
}

// busyRecords is enough input to keep a command busy for some milliseconds.
const busyRecords = 20_000

var phases = []phase{
	{"blocked on input", func(p *process) error {
		_, err := p.in.Write(p.input.text(3))
		return err
	}},
	{"reading", func(p *process) error {
		// This is more than a pipe holds, so the process has read most of it.
		const written = busyRecords / 2
		_, err := p.in.Write(p.input.text(written))
		// The input must stay valid, or its refusal would race with the signal.
		rest := &countingReader{record: p.input.record, number: written}
		go io.Copy(p.in, rest) //nolint:errcheck // it ends with the process
		return err
	}},
	{"computing", func(p *process) error { return p.feed(busyRecords) }},
	{"writing", func(p *process) error {
		if !p.writesFile() {
			// Standard output is full from the start, so the process blocks on it.
			defer time.Sleep(300 * time.Millisecond)
			return p.feed(3)
		}
		err := p.feed(busyRecords)
		for len(p.litter(p.cmd.Dir)) == 0 && !p.hasEnded() {
			time.Sleep(100 * time.Microsecond)
		}
		return err
	}},
}

func (p programs) testSignals(t *testing.T) {
	signals := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
	// A child would inherit a signal that is ignored here, as under nohup, but not a handler.
	for _, s := range signals {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	for _, v := range invocations {
		// These mostly wait, so more of them run at once than t.Parallel would allow.
		var running sync.WaitGroup
		for _, s := range signals {
			running.Go(func() {
				for _, phase := range phases {
					t.Run(fmt.Sprintf("%s/%s/%v", v.line, phase.name, s), func(t *testing.T) {
						p.checkSignal(t, v, phase, s)
					})
				}
			})
		}
		running.Wait()
	}
}

func (p programs) checkSignal(t *testing.T, v invocation, phase phase, s syscall.Signal) {
	// The programs promise a second. The rest is for a test machine that is busy.
	const patience = 5 * time.Second
	// A command that writes a file may be done before the signal has its effect.
	const attempts = 20
	for range attempts {
		process := p.start(t, v)
		if err := phase.reach(process); err != nil {
			t.Fatalf("%v:\n%s", err, process.kill())
		}
		sent := time.Now()
		_ = process.cmd.Process.Signal(s) // it may have ended
		select {
		case <-process.ended:
		case <-time.After(patience):
			t.Fatalf("the process goes on:\n%s", process.kill())
		}
		t.Logf("it ended after %d ms", time.Since(sent).Milliseconds())

		litter := append(process.litter(process.cmd.Dir), process.litter(process.temporary)...)
		if len(litter) > 0 {
			t.Fatalf("it left %q", litter)
		}
		if string(oracle.ReadFile(t, filepath.Join(process.cmd.Dir, "out"))) != oldOutput {
			if phase.name == "computing" || phase.name == "writing" {
				continue
			}
			t.Fatal("the old output is gone")
		}
		if status := process.cmd.ProcessState.Sys().(syscall.WaitStatus); !status.Signaled() || status.Signal() != s {
			t.Fatalf("it ended with %v:\n%s", process.cmd.ProcessState, &process.stderr)
		}
		return
	}
	t.Errorf("the old output was replaced in each of %d attempts", attempts)
}

// A process is a running invocation.
type process struct {
	invocation
	cmd       *exec.Cmd
	in        *os.File
	stderr    strings.Builder
	ended     chan struct{}
	temporary string // its TMPDIR
}

// start returns once the process has opened its input, and so has set up its signals.
func (p programs) start(t *testing.T, v invocation) *process {
	words := p.words(v.line)
	process := &process{invocation: v, cmd: exec.Command(words[0], words[1:]...), ended: make(chan struct{})}
	dir := p.folder(t)
	process.temporary = t.TempDir()
	process.cmd.Dir = dir
	process.cmd.Env = append(os.Environ(), "TMPDIR="+process.temporary)
	process.cmd.Stdout = fullPipe(t)
	process.cmd.Stderr = &process.stderr
	pipe := filepath.Join(dir, "in")
	if err := errors.Join(syscall.Mkfifo(pipe, 0o666), process.cmd.Start()); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = process.cmd.Wait() // ProcessState tells
		close(process.ended)
	}()
	t.Cleanup(func() { process.kill() })

	for !process.hasEnded() {
		// This fails for as long as there is no reader.
		if in, err := os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			process.in = in
			t.Cleanup(func() { _ = in.Close() })
			return process
		}
		time.Sleep(time.Millisecond)
	}
	t.Fatalf("it never opened its input:\n%s", &process.stderr)
	return nil
}

// fullPipe returns the writing end of a pipe that has no room, and that nobody reads.
func fullPipe(t *testing.T) *os.File {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	raw, err := w.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	// The pipe does not block until it is given to the process.
	err = raw.Write(func(fd uintptr) bool {
		for page := make([]byte, 512); ; {
			if _, err := syscall.Write(int(fd), page); errors.Is(err, syscall.EAGAIN) {
				return true
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// feed gives the process all of its input.
func (p *process) feed(records int) error {
	_, err := p.in.Write(p.input.text(records))
	return errors.Join(err, p.in.Close())
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// kill returns what the process has said.
func (p *process) kill() string {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
	return p.stderr.String()
}

// litter lists what the process has made in a folder.
func (*process) litter(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	given := otherInputs()
	for _, entry := range entries {
		if name := entry.Name(); given[name] == nil && name != "in" && name != "out" && name != executable {
			names = append(names, name)
		}
	}
	return names
}
