//go:build unix

package project

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// A countingReader yields records that never repeat, so that no reader can fold them.
type countingReader struct {
	record  string
	number  int
	pending bytes.Buffer
}

func (c *countingReader) Read(p []byte) (int, error) {
	for c.pending.Len() < len(p) {
		c.number++
		fmt.Fprintf(&c.pending, c.record, c.number)
	}
	return c.pending.Read(p)
}

func (k inputKind) endless() io.Reader {
	return io.MultiReader(strings.NewReader(k.start), &countingReader{record: k.record})
}

func (p programs) testEndlessPipes(t *testing.T) {
	const limitMB = 32
	check := func(name, line string, stdin io.Reader, mostMB int) {
		t.Run(name, func(t *testing.T) {
			dir := p.folder(t)
			words := p.words(fmt.Sprintf("%s --max-size=%dM", line, limitMB))
			words[slices.Index(words, "in")] = "-"
			// A direct child would inherit the peak of this process.
			cmd := exec.Command(oracle.Tool(t, "time"), append([]string{"-q", "-f", "%M", "-o", "peak"}, words...)...)
			cmd.Dir = dir
			cmd.Stdin = stdin
			message, err := cmd.CombinedOutput()
			kilobytes, _ := strconv.Atoi(strings.TrimSpace(string(oracle.ReadFile(t, filepath.Join(dir, "peak")))))
			refused := bytes.Contains(message, []byte("larger than")) || bytes.Contains(message, []byte("limit exceeded"))
			if err == nil || kilobytes == 0 || kilobytes>>10 > mostMB || mostMB > limitMB && !refused {
				t.Errorf("got %v, in %d MB:\n%s", err, kilobytes>>10, message)
			}
			t.Logf("%d MB", kilobytes>>10)
		})
	}
	for _, v := range invocations {
		check(v.line, v.line, v.input.endless(), 2*limitMB)
		check(v.line+", zeros", v.line, forever("", "\x00"), limitMB/2)
	}
	for name, stdin := range map[string]io.Reader{
		"comments":   forever("", "# comment\n"),
		"one line":   forever("", "f"),
		"one record": forever("", "f:1:1\n"),
		"binary":     forever("\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53\x67", "\x00"),
		"ext-binary": forever("\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53\x67", "\x00"),
		"gcov":       forever("adcg\x02\x00\x00\x00", "\x00"),
		"indexed":    forever("\xfflprofi\x81", "\x00"),
		"raw":        forever("\x81rforpl\xff", "\x00"),
		"pprof":      forever("", "\x32\x01f"),
		// The header of a gzip file, and empty blocks.
		"gzip": forever("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03", "\x00\x00\x00\xff\xff"),
	} {
		check(name, "profdata show in", stdin, 2*limitMB)
	}
	check("a list", "profdata merge -f in", forever("", "a\n"), 2*limitMB)
	check("a list of zeros", "profdata merge -f in", forever("", "\x00"), limitMB/2)
}
