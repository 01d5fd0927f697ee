package main

import (
	"strings"
	"testing"
)

func TestVerifyCommand(t *testing.T) {
	enterDirWith(t, map[string]string{
		"good":    "main:90:1\n 1: 90\n",
		"vtables": "main:90:1\n 1: 90 draw:90\n 1: vtables _ZTV1A:90\n",
		"skipped": "main:0:1\n 1: 90\n",
		"unrun":   ":ir\nmain\n7\n1\n0\n",
		"cut":     "main:90:1\n 1:",
	})
	for args, want := range map[string]struct {
		status int
		output string // a part of standard output followed by standard error
	}{
		"good vtables":      {0, ""},
		"--json good":       {0, "[]\n"},
		"good skipped":      {0, "skipped: warning: in main: a line has 90 samples"},
		"skipped --json":    {0, `[{"input":"skipped","function":"main","severity":"warning","rule":"zero-total",`},
		"vtables --llvm=19": {1, "[too-new]\n"},
		"unrun good":        {1, "unrun: error: "},
		"cut unrun":         {2, "[no-samples]\nprofdata: cut:2"},
		"absent":            {2, "absent"},
		"--llvm=13 good":    {2, "usage"},
		"":                  {2, "usage"},
	} {
		var stdout, stderr strings.Builder
		status := run(t.Context(), strings.Fields("verify "+args), nil, &stdout, &stderr)
		output := stdout.String() + stderr.String()
		if status != want.status || !strings.Contains(output, want.output) || want.output == "" && output != "" {
			t.Errorf("verify %s: status %d, output %q", args, status, output)
		}
	}
}
