package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
)

func TestContextsTooLongToSpellAreRefused(t *testing.T) {
	name := funcref.Name(strings.Repeat("n", 1<<20))
	frames := slices.Repeat([]profile.Frame{{Function: name}}, 17)
	frames[len(frames)-1].Function = funcref.Name("f")

	var long, many profile.SampleBuilder
	long.AddContext(append([]profile.Frame{{Function: name}}, frames...), 1, 1)
	for offset := range uint16(300) {
		frames[1].Location.Offset = offset
		many.AddContext(frames[1:], 1, 1)
	}
	files := map[string]string{}
	for file, builder := range map[string]*profile.SampleBuilder{"long": &long, "many": &many} {
		s, err := builder.Build(nil)
		if err != nil {
			t.Fatal(err)
		}
		files[file] = string(codectest.Write(t, s, nil))
	}
	enterDirWith(t, files)

	refused := outcome{status: 1, stderr: "limit exceeded: a context has"}
	checkOutcomes(t, map[string]outcome{
		"show long":                  refused,
		"show long --function=f":     refused,
		"show long --all-functions":  refused,
		"overlap long long":          refused,
		"merge long --function=x":    refused,
		"merge long --no-function=x": refused,
		"show many":                  {status: 1, stderr: "limit exceeded: the contexts have"},
		// What spells no context is not held to the limit.
		"merge long --use-md5 -o short": {},
	})
	checkOutcomes(t, map[string]outcome{"show short": {stdout: "Hottest functions"}})
}
