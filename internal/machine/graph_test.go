package machine_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/machine"
	"github.com/pgokit/pgokit/internal/machine/amd64"
	"github.com/pgokit/pgokit/internal/machine/arm64"
	"github.com/pgokit/pgokit/internal/machine/elffile"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
)

func open(t *testing.T, name string) (*elffile.File, elffile.Functions) {
	file, err := elffile.Open(recordtest.Stored(t, name), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	symbols, err := file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	return file, elffile.FunctionsOf(symbols)
}

func TestJumpTablesAreFound(t *testing.T) {
	for name, architecture := range map[string]machine.Architecture{
		"work-amd64": amd64.Architecture{}, "work-amd64-pie": amd64.Architecture{},
		"work-arm64": arm64.Architecture{}, "work-arm64-gcc": arm64.Architecture{},
	} {
		file, functions := open(t, name)
		tables := map[string][]int{}
		for _, symbol := range functions {
			code, _ := file.Bytes(symbol.Address, symbol.Size)
			f, err := machine.Decode(architecture, symbol.Address, []machine.Part{{Address: symbol.Address, Code: code}})
			if err != nil {
				t.Fatal(err)
			}
			g := f.Graph(file)
			if hidden := g.Blocks[machine.HiddenBlock].Successors; len(hidden) > 1 {
				t.Errorf("%s: nothing leads to the blocks %v of %s", name, hidden[1:], symbol.Name)
			}
			for _, block := range g.Blocks[machine.HiddenBlock+1:] {
				if block.End == 0 {
					tables[symbol.Name] = append(tables[symbol.Name], len(block.Successors))
				}
			}
		}
		// The four jumps of interpret share one block.
		if diff := cmp.Diff(map[string][]int{"dispatch": {6}, "interpret": {4}}, tables); diff != "" {
			t.Errorf("%s: the tables' targets (-want +got):\n%s", name, diff)
		}
	}
}

func TestGraph(t *testing.T) {
	const (
		exit   = machine.ExitBlock
		hidden = machine.HiddenBlock
	)
	words := []uint32{
		0xb40000c0, // 3: cbz x0, 8
		0xd4200020, // 4: brk
		0xd503201f, // 5: nop, which nothing reaches
		0x8b010000, // 6: add, a landing pad
		0xb5000800, //    cbnz x0, another function
		0xd61f0020, // 7: br x1, without a table
		0x17fffffa, // 8: b 3
	}
	var code []byte
	for _, w := range words {
		code = binary.LittleEndian.AppendUint32(code, w)
	}
	f, err := machine.Decode(arm64.Architecture{}, 0x1000, []machine.Part{{Address: 0x1000, Code: code}})
	if err != nil {
		t.Fatal(err)
	}
	var got [][]int
	for _, block := range f.Graph(nil).Blocks {
		got = append(got, block.Successors)
	}
	want := [][]int{{3, hidden}, nil, {exit, 6}, {8, 4}, nil, {6}, {exit, 7}, {exit, hidden}, {3}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}
