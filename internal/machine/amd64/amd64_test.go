package amd64

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/machine"
	"github.com/pgokit/pgokit/internal/machine/elffile"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/internal/testing/recordtest"
)

func bytesOf(t testing.TB, text string) []byte {
	code, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestDecode(t *testing.T) {
	const address = 0x1000
	for _, c := range []struct {
		name, code string
		want       machine.Instruction
	}{
		{"endbr64", "f30f1efa", machine.Instruction{Kind: machine.Padding}},
		{"vzeroupper", "c5f877", machine.Instruction{}},
		{"vzeroall", "c5fc77", machine.Instruction{}},
		{"rdpkru", "0f01ee", machine.Instruction{}},
		{"shlx", "c4e2f1f7c0", machine.Instruction{Writes: 1 << rax}},
		{"rorx", "c4e3fbf04424080d", machine.Instruction{Writes: 1 << rax, Loads: true}},
		{"sha1rnds4", "0f3accc102", machine.Instruction{}},
		{"adcx", "66480f38f60500000000", machine.Instruction{}},
		{"jne", "75fc", machine.Instruction{Kind: machine.Branch, Target: address - 2}},
		{"jmp", "e900010000", machine.Instruction{Kind: machine.Jump, Target: address + 0x105}},
		{"notrack jmp", "3effe0", machine.Instruction{Kind: machine.IndirectJump}},
		{"call of a slot", "ff15f0ffffff", machine.Instruction{Kind: machine.IndirectCall, Target: address - 10, Writes: callerSaved, Loads: true}},
		{"rep ret", "f3c3", machine.Instruction{Kind: machine.Return}},
		{"ud2", "0f0b", machine.Instruction{Kind: machine.Trap}},
		{"load", "488b0b", machine.Instruction{Writes: 1 << rcx, Loads: true}},
		{"store", "48890b", machine.Instruction{}},
		{"compare", "4839c8", machine.Instruction{}},
	} {
		code := bytesOf(t, c.code)
		c.want.Address = address
		c.want.Size = uint8(len(code))
		if got, ok := (Architecture{}).Decode(append(code, 0x90, 0x90), address); !ok || got != c.want {
			t.Errorf("%s: got %+v, %v, want %+v", c.name, got, ok, c.want)
		}
		if got, ok := (Architecture{}).Decode(code[:len(code)-1], address); ok {
			t.Errorf("%s without its last byte: got %+v", c.name, got)
		}
	}
}

// The C library has code for every extension.
func TestLengthsAgreeWithObjdump(t *testing.T) {
	instruction := regexp.MustCompile(`(?m)^ *([0-9a-f]+):\s((?:[0-9a-f]{2} ?)+) *\t(\S+)(.*)$`)
	for _, library := range []string{"libc.so.6", "libmvec.so.1"} {
		listing := oracle.Run(t, "objdump", "-d", "--wide", "--section=.text", oracle.Installed(t, "/usr/lib/x86_64-linux-gnu/"+library))
		matches := instruction.FindAllSubmatch(listing, -1)
		wrong := 0
		for _, match := range matches {
			code := bytesOf(t, string(match[2]))
			address, _ := strconv.ParseUint(string(match[1]), 16, 64)
			in, ok := Architecture{}.Decode(append(code, 0x90, 0x90, 0x90, 0x90), address)
			jumps := in.Kind == machine.Branch || in.Kind == machine.Jump || in.Kind == machine.IndirectJump
			jumpsToo := match[3][0] == 'j' || string(match[3]) == "xbegin" || strings.HasPrefix(string(match[4]), " jmp")
			if !ok || int(in.Size) != len(code) || jumps != jumpsToo {
				if wrong++; wrong < 10 {
					t.Errorf("%s: got %+v, %v", match[0], in, ok)
				}
			}
		}
		if len(matches) < 10_000 {
			t.Errorf("only %d instructions of %s were found", len(matches), library)
		}
	}
}

// A loaded is an executable in a traced process.
type loaded struct {
	recording.Mapping
	file      *elffile.File
	functions elffile.Functions
}

func loadAll(t *testing.T, trace *recordtest.Trace) (files []loaded) {
	for _, m := range trace.Maps {
		file, err := elffile.Open(m.File.Path, "")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		symbols, _ := file.Symbols()
		files = append(files, loaded{Mapping: m, file: file, functions: elffile.FunctionsOf(symbols)})
	}
	return files
}

func (l loaded) snapshot(step recordtest.Step) *Snapshot {
	address, _ := l.file.CodeAddress(l.FileOffset(step.IP))
	var values [64]uint64
	copy(values[:], step.Registers[:])
	s := &Snapshot{IP: address, Slide: step.IP - address}
	s.SetRegisters(recordtest.AllRegisters, &values)
	return s
}

// Whatever the emulator claims to know after an instruction, the processor has too.
func checkSteps(t *testing.T, trace *recordtest.Trace) {
	decoded := map[uint64]*Emulator{}
	var executed, certain int
	for _, l := range loadAll(t, trace) {
		for n, step := range trace.Steps[:len(trace.Steps)-1] {
			if !l.Holds(step.IP) {
				continue
			}
			before, after := l.snapshot(step), l.snapshot(trace.Steps[n+1])
			if decoded[step.IP] == nil {
				code, _ := l.file.Bytes(before.IP, 15)
				in, _ := Architecture{}.Decode(code, before.IP)
				f, err := machine.Decode(Architecture{}, before.IP, []machine.Part{{Address: before.IP, Code: code[:in.Size]}})
				if err != nil {
					t.Fatal(err)
				}
				decoded[step.IP] = NewEmulator(f, l.file)
			}
			e := decoded[step.IP]
			e.Snapshot = *before
			e.stores = nil
			if e.function.Instructions[0].Kind != machine.Plain {
				continue
			}
			if _, ok := e.step(0, nil); !ok {
				continue
			}
			executed++
			known := ^uint64(0)
			for r, got := range e.general {
				known &= got.known
				if after.general[r].bits&got.known != got.bits {
					t.Fatalf("after %v, register %d is %#x, not %+x", e.decoded[0], r, after.general[r].bits, got)
				}
			}
			if (after.flags.bits^e.flags.bits)&e.flags.known != 0 {
				t.Fatalf("after %v from %x, the flags are %#x, not %+x", e.decoded[0], before.general, after.flags.bits, e.flags)
			}
			if known == ^uint64(0) {
				certain++
			}
		}
	}
	if executed < len(trace.Steps)/2 || certain < executed/2 {
		t.Errorf("of %d steps, %d were emulated, and %d left all registers known", len(trace.Steps), executed, certain)
	}
}

func TestStepsAgreeWithTheProcessor(t *testing.T) {
	t.Run("own program", func(t *testing.T) {
		checkSteps(t, recordtest.TraceAmd64(t, 6000, recordtest.Runnable(t, recordtest.Stored(t, "work-amd64"))))
	})
	t.Run("the loader and the C library", func(t *testing.T) {
		checkSteps(t, recordtest.TraceAmd64(t, 40_000, oracle.Tool(t, "sort"), "--version"))
	})
}

func TestRunsForeseeTheTrace(t *testing.T) {
	trace := recordtest.TraceAmd64(t, 6000, recordtest.Runnable(t, recordtest.Stored(t, "work-amd64")))
	l := loadAll(t, trace)[0]
	emulators := map[uint64]*Emulator{}
	foreseen := map[machine.Kind]int{}
	for n, step := range trace.Steps[:len(trace.Steps)-1000] {
		symbol, _ := l.functions.Holding(step.IP)
		if emulators[symbol.Address] == nil {
			code, _ := l.file.Bytes(symbol.Address, symbol.Size)
			f, err := machine.Decode(Architecture{}, symbol.Address, []machine.Part{{Address: symbol.Address, Code: code}})
			if err != nil {
				t.Fatal(err)
			}
			emulators[symbol.Address] = NewEmulator(f, l.file)
		}
		e := emulators[symbol.Address]
		e.Run(l.snapshot(step), func(from, to uint64) {
			for trace.Steps[n].IP != from {
				n++
			}
			if n++; trace.Steps[n].IP != to {
				t.Fatalf("from a sample at %#x, %#x was seen to lead to %#x, not %#x", step.IP, from, to, trace.Steps[n].IP)
			}
			i, _ := e.function.Index(from)
			foreseen[e.function.Instructions[i].Kind]++
		})
	}
	if foreseen[machine.Branch] < len(trace.Steps) || foreseen[machine.IndirectJump] < 30 || foreseen[machine.IndirectCall] < 30 {
		t.Errorf("few were foreseen: %v", foreseen)
	}
}

type noMemory struct{}

func (noMemory) Constant(uint64, int) (uint64, bool) { return 0, false }
func (noMemory) Pointer(uint64) (uint64, bool)       { return 0, false }
func (noMemory) IsCode(uint64) bool                  { return false }

// run returns how many branches a run decides, with each register holding a different address.
func run(f *machine.Function) (decided int) {
	var values [64]uint64
	for i := range values {
		values[i] = uint64(i) << 12
	}
	start := &Snapshot{IP: f.Entry}
	start.SetRegisters(recordtest.AllRegisters, &values)
	NewEmulator(f, noMemory{}).Run(start, func(_, _ uint64) { decided++ })
	return decided
}

func TestRunsStopAtWhatIsUnknown(t *testing.T) {
	const testAndBranch = "4885c0 7400" // of rax
	for _, c := range []struct {
		name, code string
		decided    int
	}{
		{"a register", testAndBranch, 1},
		{"a load", "488b03" + testAndBranch, 0},
		{"a load of what was stored", "48890b 488b03" + testAndBranch, 1},
		{"a load of what was overwritten in part", "48890b 884b01 488b03" + testAndBranch, 0},
		{"a load after a store to anywhere", "48890b 488b12 48890a 488b03" + testAndBranch, 0},
		{"a load after a vector store", "48890b 0f1103 488b03" + testAndBranch, 0},
		{"a push and a pop", "51 58" + testAndBranch, 1},
		{"a call's result", "e800010000" + testAndBranch, 0},
		{"a register that calls keep", "e800010000 4885db 7400", 1},
		{"a comparison of floats", "660f2ec1 7400", 0},
		{"a move out of a vector", "66480f7ec0" + testAndBranch, 0},
		{"an unknown instruction", "c4e2f1f7c0" + testAndBranch, 0},
		{"a loop", "48ffc0 75fb", 1},
		{"many branches", strings.Repeat("7400", 2*maxBranches), maxBranches},
		{"a far branch", strings.Repeat("90", maxSteps) + "7400", 0},
	} {
		f, err := machine.Decode(Architecture{}, 1, []machine.Part{{Address: 1, Code: bytesOf(t, c.code+"c3")}})
		if err != nil {
			t.Fatal(err)
		}
		if got := run(f); got != c.decided {
			t.Errorf("%s: %d branches were decided, want %d", c.name, got, c.decided)
		}
	}
}

func FuzzFunction(f *testing.F) {
	f.Add(bytesOf(f, "488d0d10000000 48630481 4801c8 ffe0 c5f877 0f44c1 d3e0 48f7e1 7402 0f0b c3"))
	f.Fuzz(func(t *testing.T, code []byte) {
		function, err := machine.Decode(Architecture{}, 1, []machine.Part{{Address: 1, Code: code}})
		if err != nil {
			return
		}
		run(function)
		graph := function.Graph(noMemory{})
		for i, b := range graph.BlockOf {
			if block := graph.Blocks[b]; i < block.First || i >= block.End {
				t.Fatalf("instruction %d is not in its block %+v", i, block)
			}
		}
	})
}
