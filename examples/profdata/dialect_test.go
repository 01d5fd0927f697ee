package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func runAs(t *testing.T, program string, args ...string) (stdout []byte, stderr string) {
	t.Helper()
	var out, diagnostics bytes.Buffer
	if status := dialectOf(program).run(t.Context(), args, nil, &out, &diagnostics); status != 0 {
		t.Fatalf("%s %q: %s", program, args, &diagnostics)
	}
	return out.Bytes(), diagnostics.String()
}

func TestTheReleaseInTheNameSettlesOnlyAGuess(t *testing.T) {
	const oneDigest = "f/0x0123456789abcdef/1/1"
	enterDirWith(t, map[string]string{
		"doubtful": codectest.Lines(oneDigest),
		"certain":  codectest.Lines(oneDigest + "/g/0x0fedcba987654321/1/1/h/0x0a5a5a5a5a5a5a5a/1/1"),
		"ir":       codectest.Lines(":ir/f/1/1/1"),
	})
	for line, want := range map[string]struct {
		version int
		warns   bool
	}{
		"llvm-profdata merge doubtful":              {version: 13, warns: true},
		"llvm-profdata-19 merge doubtful":           {version: 12},
		"llvm-profdata-22 merge doubtful":           {version: 13},
		"llvm-profdata-19 merge doubtful --llvm=22": {version: 13},
		"llvm-profdata-19 merge certain":            {version: 13},
		"llvm-profdata-22 merge ir":                 {version: 7},
	} {
		words := strings.Fields(line)
		file, stderr := runAs(t, words[0], words[1:]...)
		if got := codectest.Instr(t, file).Version(); got != want.version || (stderr != "") != want.warns {
			t.Errorf("%s: version %d, %q", line, got, stderr)
		}
	}
}

// posixCases has, for each expression, the functions of posixProfile that it keeps.
var posixCases = map[string]string{
	`\d`:           "d",
	`[\d]`:         `\x d`,
	`[[:digit:]]`:  "7",
	`\w+`:          "",
	`^(d|7)$`:      "7 d",
	`\.`:           "a.b",
	`[]a]`:         "] a.b",
	`[^]a-z.7\]`:   "",
	`[[.d.][=7=]]`: "7 d",
	`[6-8-]`:       "7",
	`\bd`:          "",
	`^.{3}$`:       "a.b",
}

const posixProfile = ":ir/7/1/1/1/\\x/1/1/1/]/1/1/1/a.b/1/1/1/d/1/1/1"

func keptFunctions(t *testing.T, text []byte) string {
	var names []string
	for r := range codectest.Instr(t, text).Records() {
		name, _ := r.Function().Name()
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func TestFiltersArePOSIXUnderLLVMsName(t *testing.T) {
	enterDirWith(t, map[string]string{"in": codectest.Lines(posixProfile)})
	for expression, want := range posixCases {
		args := []string{"merge", "--text", "--function=" + expression, "in"}
		if text, _ := runAs(t, "llvm-profdata", args...); keptFunctions(t, text) != want {
			t.Errorf("%s keeps %q, want %q", expression, keptFunctions(t, text), want)
		}
		t.Run("LLVM", func(t *testing.T) {
			if got := keptFunctions(t, oracle.Run(t, "llvm-profdata-22", args...)); got != want {
				t.Errorf("in LLVM %s keeps %q, want %q", expression, got, want)
			}
		})
	}
	for _, expression := range []string{`(d)\1`, `(?i)D`, `[d`, `d\`, `[[:<:]]d`, `[[.space.]]`} {
		if _, err := compilePOSIX(expression); err == nil {
			t.Errorf("%s is accepted", expression)
		}
	}
	if text, _ := runAs(t, "profdata", "merge", "--text", `--function=\d`, "in"); keptFunctions(t, text) != "7" {
		t.Errorf(`under its own name, \d keeps %q`, keptFunctions(t, text))
	}
}

func TestShowTakesTheSummaryFlags(t *testing.T) {
	enterDirWith(t, map[string]string{
		"counts":   codectest.Lines(":ir/f/1/1/10/g/1/2/0/1000/h/1/1/0"),
		"contexts": codectest.Lines("[a]:100:1/ 1: 100/[b:1 @ a]:90:2/ 1: 90/[b]:1:1/ 1: 1"),
	})
	for flags, want := range map[string]string{
		"counts --topn=1 --detailed-summary":                                  "threshold: 1000\ng\nDetailed",
		"counts --profile-summary-cutoff-hot=995000":                          "threshold: 10\ng\nf\n",
		"counts --profile-summary-hot-count=0":                                "threshold: 0\ng\nf\nh\n",
		"counts --value-cutoff=11 --profile-summary-hot-count=0":              "threshold: 0\ng\n",
		"counts --profile-summary-cutoff-cold=5":                              "threshold: 1000\n",
		"counts --profile-summary-cold-count=5":                               "threshold: 1000\n",
		"counts --profile-summary-huge-working-set-size-threshold=1":          "threshold: 1000\n",
		"counts --profile-summary-large-working-set-size-threshold=1":         "threshold: 1000\n",
		"--sample contexts --profile-summary-hot-count=5":                     "(max sample >= 190)",
		"--sample contexts --profile-summary-contextless":                     "(max sample >= 190)",
		"--sample contexts --detailed-summary -profile-summary-contextless=0": "(max sample >= 90)",
	} {
		args := strings.Fields("show --hot-func-list " + flags)
		if got, _ := runAs(t, "llvm-profdata", args...); !bytes.Contains(got, []byte(want)) {
			t.Errorf("%s: got\n%s", flags, got)
		}
		t.Run("LLVM", func(t *testing.T) { compareWithLLVM(t, args...) })
	}
}

func TestJSONIsSafeOnATerminal(t *testing.T) {
	const name = "a\u009b\u202e\x7fé"
	enterDirWith(t, map[string]string{"in": name + ":1:1\n"})
	text, _ := runAs(t, "profdata", "show", "--json", "in")
	var records []struct{ Name string }
	if err := json.Unmarshal(text, &records); err != nil || records[0].Name != name || bytes.ContainsAny(text, name[1:7]) {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestVerifyFindsADamagedIndexThatMergeMends(t *testing.T) {
	enterDirWith(t, map[string]string{"text": codectest.Lines(":ir/f/1/1/9")})
	file, _ := runAs(t, "profdata", "merge", "text")
	const tableOffset, tableHeaderSize = 32, 16
	clear(file[binary.LittleEndian.Uint64(file[tableOffset:])+tableHeaderSize:])
	if err := os.WriteFile("damaged", file, 0o666); err != nil {
		t.Fatal(err)
	}
	runAs(t, "profdata", "merge", "damaged", "-o", "mended")
	checkOutcomes(t, map[string]outcome{
		"verify damaged": {status: 1, stdout: "merge --llvm=22 writes [bad-index]"},
		"verify mended":  {},
	})
}
