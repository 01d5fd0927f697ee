package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

// testObject returns a small shared object: "plain" is instrumented, and "lines" has line tables.
func testObject(t *testing.T, name string) string {
	return string(oracle.ReadFile(t, filepath.Join(oracle.Root(t), "profile/native/testdata/instr", name+".so")))
}

func TestRematchCommand(t *testing.T) {
	enterDirWith(t, map[string]string{
		"old":     codectest.Lines(":ir/old-a.c;f/1/1/0/") + "/o/a.c;f\n1\n1\n50\n" + codectest.Lines("kept/1/1/29/changed/1/1/15/_Z4gonev/1/1/6"),
		"today":   ":ir\n/n/a.c;f\n1\n1\n0\n" + codectest.Lines("kept/1/1/0/changed/2/1/0"),
		"library": codectest.Lines(":ir/_Z4gonev/1/1/0"),
		"twins":   ":ir\np/a.c;f\n1\n1\n0\nq/a.c;f\n1\n1\n0\n",
		"front":   codectest.Lines("kept/1/1/0"),
		"context": codectest.Lines(":csir/kept/0x1000000000000001/1/7"),
		"samples": "work:300:100\n 4: 100 other:100\n 5: 100\n 3: odd:100\n  1: 100\nother:100:100\n 0: 100\n",
		"foreign": "imported:5:1\n 1: 5\n",
		"go":      "GO PREPROFILE V1\nf\ng\n1 9\n",
		"script":  "#!/bin/sh\nexec app\n",
		"empty":   "",

		"plain":    testObject(t, "plain"),
		"lines":    testObject(t, "lines"),
		"stripped": testObject(t, "stripped"),
		"debug":    testObject(t, "debug"),
	})
	const report = `Today's build will use 29.0% of the profile's counts, and 79.0% once it is repaired.

 Unused  Repaired  Cause    Function
  50.0%     50.0%  renamed  /o/a.c;f -> /n/a.c;f
  15.0%      0.0%  changed  changed
   6.0%      0.0%  gone     _Z4gonev
`
	const asJSON = `{"kind":"instrumentation","total":100,"outside":0,"share":0.29,"repairedShare":0.79,"passed":false,"functions":[` +
		`{"function":"/o/a.c;f","cause":"renamed","today":"/n/a.c;f","unused":50,"repaired":50},` +
		`{"function":"changed","cause":"changed","unused":15,"repaired":0},{"function":"_Z4gonev","cause":"gone","unused":6,"repaired":0}]}`
	for line, want := range map[string]struct {
		status         int
		stdout, stderr string // a part of each
	}{
		"--today=today old":                        {0, report, ""},
		"--today=today old --min-match=29":         {0, report, ""},
		"--today=today old --min-match=29.1%":      {1, report, "29.0% of the counts, which is under --min-match=29.1"},
		"--today=today old --min-match=79 -o new":  {0, report, ""},
		"--today=today old --min-match=80 -o new":  {1, report, "79.0% of the counts"},
		"--today=today old --min-match=50 --json":  {1, asJSON + "\n", "under --min-match"},
		"--today=today old -o -":                   {0, "/n/a.c;f\n# Func Hash:\n1\n# Num Counters:\n1\n# Counter Values:\n50\n", report},
		"--today=today old --topn=1":               {0, "/n/a.c;f\nand 2 more\n", ""},
		"--today=today old --demangle":             {0, "gone()", ""},
		"--today=today --today=library old":        {0, "will use 35.0%", ""},
		"--today=twins old":                        {0, "renamed  /o/a.c;f (several of today's names fit)", ""},
		"--today=old old --min-match=100":          {0, "will use 100.0% of the profile's counts.\n", ""},
		"--today=plain old":                        {0, "will use 0.0%", ""},
		"--today=lines samples":                    {0, "and 75.0% once it is repaired.\n25.0% count as unused", ""},
		"--today=lines samples --today=lines -o -": {0, "work:300:100\n 2: 100 other:100\n 3: 100\n 1: odd:100\n", "changed  work"},

		"--today=script old":                {2, "", "script is not an ELF executable"},
		"--today=script samples":            {2, "", "not an ELF executable"},
		"--today=stripped old":              {2, "", "is stripped"},
		"--today=stripped samples":          {2, "", "is stripped"},
		"--today=lines old":                 {2, "", "not instrumented"},
		"--today=absent old":                {2, "", "absent"},
		"--today=empty old":                 {2, "", "empty"},
		"--today=front old":                 {2, "", "front-end instrumentation"},
		"--today=today context":             {2, "", "another pass"},
		"--today=lines foreign":             {2, "", "shared library"},
		"--today=today today":               {2, "", "has no counts"},
		"--today=lines go":                  {2, "", "gopgo"},
		"--today=plain old -o plain":        {2, "", "both an input and the output"},
		"old":                               {2, "", "usage"},
		"--today=today old --min-match=NaN": {1, "", "from 0 to 100"},
	} {
		status, stdout, stderr := runLine(t, "rematch "+line)
		if status != want.status || !strings.Contains(stdout, want.stdout) || !strings.Contains(stderr, want.stderr) || want.stderr == "" && stderr != "" {
			t.Errorf("%s: status %d, stdout %q, stderr %q", line, status, stdout, stderr)
		}
	}
	if status, stdout, _ := runLine(t, "show --debug-info=debug --show-prof-sym-list"); status != 0 || stdout != "a.c;odd\nother\nshared\nwork\nFound 4 functions\n" {
		t.Errorf("status %d: %s", status, stdout)
	}
}
