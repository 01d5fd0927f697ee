//go:build unix

package project

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
)

// An invocation is one way to run a command, in a folder where "in" is its input,
// "out" its output, and the files of otherInputs lie.
type invocation struct {
	line  string
	input inputKind
}

// invocations has a row for every command of every program, which the tests of
// signals and of endless pipes go through. A new command needs a row, and another
// if it can write a file.
var invocations = []invocation{
	{"profdata merge in -o out", sampleInput},
	{"profdata merge in --text", instrInput},
	{"profdata show in", sampleInput},
	{"profdata show --all-functions in -o out", sampleInput},
	{"profdata order in", instrInput},
	{"profdata overlap in small.prof", sampleInput},
	{"profdata verify --json in", instrInput},
	{"profdata rematch --today small.instr in -o out", instrInput},
	{"profgen --binary work-amd64 --perfscript in -o out", scriptInput},
	{"irprof verify --json in", irInput},
	{"irprof annotate --profile small.prof in -o out", irInput},
	{"irprof annotate --profile in small.ll", sampleInput},
	{"irprof freq in", irInput},
	{"irprof dot --function f1 in", irInput},
	{"irprof rematch --profile in small.ll -o out", sampleInput},
	{"gopgo merge in -o out", graphInput},
	{"gopgo edges in", graphInput},
	{"gopgo check in", graphInput},
	{"gopgo diff in small.pre", graphInput},
	{"gopgo branches -profile in .", sampleInput},
	{"gopgo rematch -o out in .", graphInput},
	{"gopgo explain in .", graphInput},
	{"tinyc in", tinyInput},
}

// An inputKind makes text of any length: a start, and a record for each number from 1.
type inputKind struct{ start, record string }

var (
	sampleInput = inputKind{record: "f%d:9:1\n 1: 5 g:2\n 2: 4\n"}
	instrInput  = inputKind{start: ":ir\n", record: "f%d\n7\n2\n5\n4\n"}
	graphInput  = inputKind{start: "GO PREPROFILE V1\n", record: "main.main\nmain.f%d\n1 1\n"}
	scriptInput = inputKind{start: "PERF_RECORD_MMAP2 1/1: [0x201000(0x1000) @ 0 0:0 1 1]: r-xp /work-amd64\n 2015e0\n", record: " 7f%d\n"}
	tinyInput   = inputKind{start: "package main\nfunc main() {}\n", record: "func f%d() { println(1) }\n"}
	irInput     = inputKind{record: "define void @f%d(i1 %%c) {\n  br i1 %%c, label %%a, label %%a\na:\n  ret void\n}\n"}
)

func (k inputKind) text(records int) []byte { return descending(k.start, k.record, records) }

const smallModuleText = `define void @f1() !dbg !0 {
  ret void, !dbg !1
}
!0 = distinct !DISubprogram(name: "f1", line: 1)
!1 = !DILocation(line: 2, scope: !0)
`

func otherInputs() map[string][]byte {
	return map[string][]byte{
		"small.prof":  sampleInput.text(1),
		"small.instr": instrInput.text(1),
		"small.pre":   graphInput.text(1),
		"small.ll":    []byte(smallModuleText),
		"go.mod":      []byte("module example.com/small\n\ngo 1.26\n"),
		"main.go":     []byte("package main\n\nfunc main() {}\n"),
	}
}

func (v invocation) writesFile() bool { return slices.Contains(strings.Fields(v.line), "out") }

// programs holds the paths of the built programs, by name.
type programs map[string]string

// folder makes a folder to run an invocation in, without "in".
func (programs) folder(t *testing.T) string {
	dir := t.TempDir()
	files := otherInputs()
	files[executable] = oracle.ReadFile(t, recordtest.Stored(t, executable))
	files["out"] = []byte(oldOutput)
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const executable = "work-amd64"

const oldOutput = "GO PREPROFILE V1\nmain.old\nmain.output\n1 1\n"

func (p programs) words(line string) []string {
	words := strings.Fields(line)
	words[0] = p[words[0]]
	return words
}

func TestPrograms(t *testing.T) {
	built := programs{}
	for _, v := range invocations {
		if name := strings.Fields(v.line)[0]; built[name] == "" {
			built[name] = oracle.Build(t, name)
		}
	}
	t.Run("every command has a row", built.testRows)
	t.Run("help", built.testHelp)
	t.Run("signals", built.testSignals)
	t.Run("endless pipes", built.testEndlessPipes)
	t.Run("few descriptors", built.testFewDescriptors)
	t.Run("file names", built.testFileNames)
}

func (p programs) testRows(t *testing.T) {
	for name, path := range p {
		if name == "tinyc" || name == "profgen" {
			continue // it is its only command
		}
		help, _ := exec.Command(path, "help").CombinedOutput()
		commands := regexp.MustCompile(`(?m)^  (?:`+name+` )?([a-z]+) `).FindAllSubmatch(help, -1)
		if len(commands) == 0 {
			t.Errorf("no commands are found in:\n%s", help)
		}
		for _, command := range commands {
			start := fmt.Sprintf("%s %s ", name, command[1])
			if !slices.ContainsFunc(invocations, func(v invocation) bool { return strings.HasPrefix(v.line, start) }) {
				t.Errorf("invocations has no row for %s", start)
			}
		}
	}
}

func (p programs) testFewDescriptors(t *testing.T) {
	const inputs = 400
	dir := t.TempDir()
	for i := range inputs {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), sampleInput.text(500), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	const script = `ulimit -n 16 && GOMAXPROCS=32 exec "$0" merge -j 64 --failure-mode=all --text "$1"`
	merged, warnings, err := oracle.Try(t, "sh", "-c", script, p["profdata"], dir)
	if want := fmt.Sprintf("f1:%d:%d\n", 9*inputs, inputs); err != nil || !bytes.Contains(merged, []byte(want)) {
		t.Errorf("got %.40q, %v:\n%s", merged, err, warnings)
	}
}

// Whether a file is good, empty, bad or missing, its name must not reach the terminal raw.
func (p programs) testFileNames(t *testing.T) {
	const name = "in\x1b[2J\u009b"
	for _, v := range invocations {
		for _, content := range [][]byte{nil, {}, []byte("?\n"), v.input.text(1)} {
			dir := p.folder(t)
			if content != nil {
				if err := os.WriteFile(filepath.Join(dir, name), content, 0o666); err != nil {
					t.Fatal(err)
				}
			}
			words := p.words(v.line)
			words[slices.Index(words, "in")] = name
			cmd := exec.Command(words[0], words[1:]...)
			cmd.Dir = dir
			if shown, _ := cmd.CombinedOutput(); bytes.ContainsAny(shown, "\x1b\u009b") {
				t.Errorf("%s prints %q", v.line, shown)
			}
		}
	}
}

func (p programs) testHelp(t *testing.T) {
	lines := map[string]string{}
	for name := range p {
		for _, word := range []string{"help", "-h", "-help", "--help"} {
			lines[name+" "+word] = "usage:"
		}
		lines[name+" --version"] = "pgokit " + name
	}
	for _, v := range invocations {
		if words := strings.Fields(v.line); words[0] != "tinyc" && words[0] != "profgen" {
			lines[words[0]+" "+words[1]+" -h"] = "usage: " + words[0] + " " + words[1]
			lines[words[0]+" help "+words[1]] = "usage: " + words[0] + " " + words[1]
		}
	}
	for line, want := range lines {
		words := p.words(line)
		if stdout, stderr, err := oracle.Try(t, words[0], words[1:]...); err != nil || len(stderr) > 0 || !bytes.HasPrefix(stdout, []byte(want)) {
			t.Errorf("%s: %v, with the output %.40q and the messages %.40q", line, err, stdout, stderr)
		}
	}
}
