package native_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	google "github.com/google/pprof/profile"

	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/serialize"
)

const goProgram = `package main

var sink int
var hook = func() { parse(); sink++ }

//go:noinline
func next() { sink++ }

func skip() { next() }

//go:noinline
func parse() {
	skip()
	sink++
}

//go:noinline
func twice() {
	next()
	sink++
	next()
}

func main() {
	parse()
	twice()
	hook()
	walk()
}

type leaf struct{}

//go:noinline
func (*leaf) visit() { sink++ }

var node interface{ visit() } = new(leaf)
var a, b string

//go:noinline
func walk() {
	node.visit()
	hook()
	if a < b {
		sink++
	}
}
`

// goAddresses returns the entry of each function, and the return address of its calls as "F#0", "F#1" and so on.
func goAddresses(t *testing.T, path string) map[string]uint64 {
	addresses := map[string]uint64{}
	var function string
	var calls int
	afterCall := false
	for line := range strings.Lines(string(oracle.Run(t, "go", "tool", "objdump", "-s", `^main\.|^cmpbody`, path))) {
		var address uint64
		words := strings.Fields(line)
		if len(words) > 1 && words[0] == "TEXT" {
			function, calls = strings.TrimSuffix(strings.TrimPrefix(words[1], "main."), "(SB)"), 0
		} else if _, err := fmt.Sscan(strings.Join(words[min(1, len(words)):], " "), &address); err == nil {
			if addresses[function] == 0 {
				addresses[function] = address
			}
			if afterCall {
				addresses[fmt.Sprint(function, "#", calls)] = address
				calls++
			}
			afterCall = strings.Contains(line, "CALL")
		}
	}
	return addresses
}

// addressesOnly returns a pprof file of stacks such as "next main#0", with their counts.
func addressesOnly(t *testing.T, addresses map[string]uint64, stacks map[string]int64) *bytes.Buffer {
	p := &google.Profile{SampleType: []*google.ValueType{{Type: "samples", Unit: "count"}}}
	for stack, count := range stacks {
		s := &google.Sample{Value: []int64{count}}
		for name := range strings.FieldsSeq(stack) {
			l := &google.Location{ID: uint64(len(p.Location) + 1), Address: addresses[name]}
			p.Location = append(p.Location, l)
			s.Location = append(s.Location, l)
		}
		p.Sample = append(p.Sample, s)
	}
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		t.Fatal(err)
	}
	return &data
}

func TestCallGraphPutsBackSkippedCallers(t *testing.T) {
	source := oracle.TempFile(t, "main.go", goProgram)
	for _, machine := range []string{"amd64", "arm64"} {
		t.Run(machine, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "program")
			t.Setenv("GOOS", "linux")
			t.Setenv("GOARCH", machine)
			oracle.Run(t, "go", "build", "-o", path, source)
			t.Setenv("GOOS", "")
			t.Setenv("GOARCH", "")
			e, err := native.Open(path, nil)
			if err != nil {
				t.Fatal(err)
			}
			defer e.Close() //nolint:errcheck // only read
			addresses := goAddresses(t, path)

			for _, c := range []struct {
				name      string
				stacks    map[string]int64
				want      string
				ambiguous bool
			}{{
				name:   "by frame pointers",
				stacks: map[string]int64{"next main#0": 9},
				want:   "parse+1 skip 9, skip+0 next 9",
			}, {
				name:   "whole stacks",
				stacks: map[string]int64{"next parse#0 main#0": 9},
				want:   "parse+1 skip 9, skip+0 next 9",
			}, {
				name:      "two calls share by where they were seen to return",
				stacks:    map[string]int64{"next main#1": 100, "twice#0 main#1": 3, "twice#1 main#1": 1},
				want:      "twice+1 next 75, twice+3 next 25, main+2 twice 4",
				ambiguous: true,
			}, {
				name:   "below an indirect call",
				stacks: map[string]int64{"parse main#2": 5, "init.func1#0 main#2": 2, "next main#0": 1},
				want:   "init.func1+0 parse 5, main+3 init.func1 2, parse+1 skip 1, skip+0 next 1",
			}, {
				name:   "a method is not entered by the call of a func value",
				stacks: map[string]int64{"(*leaf).visit main#3": 8, "init.func1#0 walk#1 main#3": 2},
				want:   "walk+1 (*leaf).visit 8, walk+2 init.func1 2",
			}, {
				name:   "a leaf that the callee jumps to",
				stacks: map[string]int64{"cmpbody main#3": 8},
				want:   "walk+3 cmpbody 8",
			}} {
				ambiguous := false
				opts := &native.CallGraphOptions{OnLoss: func(l profile.Loss) { ambiguous = l.Kind == profile.LossAmbiguous }}
				g, err := e.CallGraph(t.Context(), addressesOnly(t, addresses, c.stacks), opts)
				var edges []string
				for edge := range g.Edges() {
					callee := strings.TrimPrefix(edge.Callee, "main.")
					edges = append(edges, fmt.Sprintf("%s%+d %s %d", edge.Caller[5:], edge.Offset, callee, edge.Weight))
				}
				if got := strings.Join(edges, ", "); err != nil || got != c.want || ambiguous != c.ambiguous {
					t.Errorf("%s: got %q, %v, and ambiguous is %v", c.name, got, err, ambiguous)
				}
			}

			addresses["inside"] = addresses["main"] + 4
			for want, input := range map[error]*bytes.Buffer{
				native.ErrMismatch: addressesOnly(t, addresses, map[string]int64{"next inside": 1}),
				serialize.ErrEmpty: new(bytes.Buffer),
			} {
				if _, err := e.CallGraph(t.Context(), input, nil); !errors.Is(err, want) {
					t.Errorf("got %v, want %v", err, want)
				}
			}
		})
	}
}

func ExampleExecutable_CallGraph() {
	// After "perf record -g ./server".
	server, err := native.Open("server", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close() //nolint:errcheck // only read
	recording, err := os.ReadFile("perf.data")
	if err != nil {
		log.Print(err)
		return
	}
	g, err := server.CallGraph(context.Background(), bytes.NewReader(recording), nil)
	if err == nil {
		err = serialize.WriteFile(context.Background(), "default.pgo", g, nil)
	}
	if err != nil {
		log.Print(err)
	}
}
