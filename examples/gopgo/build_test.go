package main

import (
	"strings"
	"testing"
)

func TestProgressOfABuild(t *testing.T) {
	var terminal strings.Builder
	w := &buildWatcher{progress: &terminal, packages: 2}
	w.show()
	for _, output := range []string{"remark\n#", " p\n" + strings.Repeat("x", 5000), "\n", "# q\n# q\nthe end"} {
		if _, err := w.Write([]byte(output)); err != nil {
			t.Fatal(err)
		}
	}
	w.erase()
	want := "|building: 0 of 2 packages|building: 1 of 2 packages|building: 2 of 2 packages|"
	if got := strings.ReplaceAll(terminal.String(), eraseLine, "|"); got != want {
		t.Errorf("got %q", got)
	}
	if len(w.tail) != 1024 || !strings.HasSuffix(string(w.tail), "the end") {
		t.Errorf("the tail is %q", w.tail)
	}
}
