package arm64

import (
	"encoding/binary"
	"testing"

	"github.com/pgokit/pgokit/internal/machine"
)

func codeOf(words ...uint32) (code []byte) {
	for _, w := range words {
		code = binary.LittleEndian.AppendUint32(code, w)
	}
	return code
}

func TestDecode(t *testing.T) {
	const address = 0x1000
	for name, c := range map[string]struct {
		word uint32
		want machine.Instruction
	}{
		"b":     {0x17ffffff, machine.Instruction{Kind: machine.Jump, Target: address - 4}},
		"bl":    {0x94000002, machine.Instruction{Kind: machine.Call, Target: address + 8, Writes: callerSaved}},
		"b.ne":  {0x54ffffc1, machine.Instruction{Kind: machine.Branch, Target: address - 8}},
		"tbnz":  {0xb7ffffe0, machine.Instruction{Kind: machine.Branch, Target: address - 4}},
		"braa":  {0xd71f0801, machine.Instruction{Kind: machine.IndirectJump}},
		"blr":   {0xd63f0100, machine.Instruction{Kind: machine.IndirectCall, Writes: callerSaved}},
		"retaa": {0xd65f0bff, machine.Instruction{Kind: machine.Return}},
		"ldp":   {0xa9400be1, machine.Instruction{Writes: 1<<1 | 1<<2, Loads: true}},
		"str":   {0xf9000020, machine.Instruction{}},
		"ccmp":  {0xfa411004, machine.Instruction{}},
		"ptrue": {0x2518e3e0, machine.Instruction{}},
	} {
		c.want.Address = address
		c.want.Size = 4
		if got, ok := (Architecture{}).Decode(codeOf(c.word), address); !ok || got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestStubSlot(t *testing.T) {
	stub := []uint32{0xd503245f, 0xb0000010, 0xf9400e11, 0x91006210} // bti c; adrp x16, +1 page; ldr x17, [x16, #24]; add
	for _, code := range [][]byte{codeOf(stub...), codeOf(stub[1:]...)} {
		if slot, ok := (Architecture{}).StubSlot(code, 0x1010); !ok || slot != 0x2018 {
			t.Errorf("got %#x, %v", slot, ok)
		}
	}
}

func TestBound(t *testing.T) {
	const (
		compareWith5 = 0x7100143f
		ret          = 0xd65f03c0
		nop          = 0xd503201f
		br           = 0xd61f0040
	)
	for want, words := range map[int][][]uint32{
		6: {{compareWith5, 0x54000068, nop, br, ret}, {compareWith5, 0x54000049, ret, br}}, // b.hi away, and b.ls here
		0: {{compareWith5, 0x54000060, nop, br, ret}},                                      // b.eq
	} {
		for _, code := range words {
			f, err := machine.Decode(Architecture{}, 4, []machine.Part{{Address: 4, Code: codeOf(code...)}})
			if err != nil {
				t.Fatal(err)
			}
			if got := (tracer{function: f}).bound(3); got != want {
				t.Errorf("%x: got %d, want %d", code, got, want)
			}
		}
	}
}
