package llvmir_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

func awkward(t testing.TB) string { return string(oracle.ReadFile(t, "testdata/awkward.ll")) }

func read(t testing.TB, text string) *llvmir.Module {
	t.Helper()
	m, err := llvmir.Read(strings.NewReader(text), nil)
	if err != nil {
		t.Fatalf("%v in\n%.2000s", err, text)
	}
	return m
}

func write(t testing.TB, m *llvmir.Module) string {
	t.Helper()
	var text strings.Builder
	if n, err := m.WriteTo(&text); err != nil || n != int64(text.Len()) {
		t.Fatalf("WriteTo returned %d, %v after %d bytes", n, err, text.Len())
	}
	return text.String()
}

func instructions(m *llvmir.Module) (all []llvmir.Instruction) {
	for f := range m.Functions() {
		for _, b := range f.Blocks() {
			all = slices.AppendSeq(all, b.Instructions())
		}
	}
	return all
}

func profs(m *llvmir.Module) (all []branchweight.Node) {
	for f := range m.Functions() {
		all = append(all, f.Prof())
	}
	for _, in := range instructions(m) {
		all = append(all, in.Prof())
	}
	return all
}

// outline lists all that was read: a line for each function and each block.
func outline(m *llvmir.Module) string {
	var out strings.Builder
	for f := range m.Functions() {
		subprogram, _ := f.Subprogram()
		fmt.Fprintf(&out, "%s %v%v\n", f.Name(), subprogram, f.Prof())
		for number, b := range f.Blocks() {
			fmt.Fprintf(&out, " %s:", b.Name())
			for in := range b.Instructions() {
				fmt.Fprintf(&out, " %s%v", in.Opcode(), in.Prof())
				if callee, ok := in.Callee(); ok {
					fmt.Fprintf(&out, "(%s)", callee)
				} else if in.IsIndirectCall() {
					out.WriteString("(*)")
				}
				for frame := range in.Frames() {
					fmt.Fprintf(&out, "@%s+%d.%d", frame.Subprogram.Name, frame.LineOffset(), frame.BaseDiscriminator())
				}
			}
			for _, target := range f.Graph().Successors(number) {
				fmt.Fprintf(&out, " >%d", target)
			}
			out.WriteString("\n")
		}
	}
	return out.String()
}

const awkwardOutline = `shared code { 0}
 0: ret
numbers { 0}!{!"function_entry_count", i64 5}
 8: call(value) call(shared code) atomicrmw store icmp select!{!"branch_weights", i32 1, i32 2} br >1 >2
 13: call(*) call call br >3
 20: ret
 20: switch!{!"branch_weights", i32 1, i32 2, i32 3} >4 >2 >4
 ret: indirectbr >2
pads { 0}
 entry: invoke(value) >1 >2
 1: callbr >7 >6
 dispatch: catchswitch >5 >3 >4
 first: catchpad catchret >7
 second: catchpad unreachable
 cleanup: cleanuppad cleanupret
 fatal: call(fail) unreachable
 done: ret
inlined {inlined 10}
 0: call(*)@_Z1gv+3.65@inlined+2.0 ret@inlined+65534.0
`

func TestReadAsSaved(t *testing.T) {
	text := awkward(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	_, code, _ := strings.Cut(text, "\n")
	for name, variant := range map[string]string{
		"clean": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"),
		"BOM": "\ufeff" + text, "UTF-16": utf16, "no last newline": strings.TrimSpace(text),
		"blank lines": strings.ReplaceAll(text, "\n", " \t\n\n"), "one line": strings.ReplaceAll(code, "\n", " "),
	} {
		if diff := cmp.Diff(awkwardOutline, outline(read(t, variant))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestReadOlderAndNewerSyntax(t *testing.T) {
	got := outline(read(t, `define void @f(%T* %p, void ()* ()* %get) {
  call void ()* %get()
  call void bitcast (i8 ()* @g to void ()*)()
  store i1 icmp eq (i8* @v, i8* null), i1* @w
  store i8* getelementptr inbounds inrange(0, 8) (i8, i8* @v), i8** @w
  %x = frobnicate i8 1
  br label %2
  ret void, !dbg !DILocation(scope: !{})
}
^0 = module: (path: "a.o", hash: (0, 0))`))
	if want := "f { 0}\n 0: call(*) call store store frobnicate br >1\n 2: ret\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestLookupAndAttributes(t *testing.T) {
	m := read(t, awkward(t))
	f, err := m.Lookup(funcref.FromGUID(funcref.Name("numbers").GUID()))
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"own": "yes true", "both": "group true", "use-sample-profile": " true", "cold": " false"} {
		if value, ok := f.Attribute(key); fmt.Sprint(value, " ", ok) != want {
			t.Errorf("attribute %s is %q, %v; want %s", key, value, ok, want)
		}
	}
	if _, err := m.Lookup(funcref.Name("fail")); !errors.Is(err, funcref.ErrNotFound) {
		t.Errorf("a declaration gives %v", err)
	}
}

func TestBaseDiscriminator(t *testing.T) {
	for whole, want := range map[uint32]uint32{0: 0, 2: 1, 3: 0, 4: 2, 66: 1, 322: 65, 770: 1, 0xfffffffe: 0xfff} {
		if got := (llvmir.Frame{Discriminator: whole}).BaseDiscriminator(); got != want {
			t.Errorf("%d has the base %d, want %d", whole, got, want)
		}
	}
}

func TestReadErrors(t *testing.T) {
	const open = "define void @f() { "
	malformed, truncated := llvmir.ErrMalformed, llvmir.ErrTruncated
	for _, c := range []struct {
		text  string // ‸ marks the position
		cause error
		says  string
	}{
		{" \n", llvmir.ErrEmpty, "no IR"},
		{"BC\xc0\xde\x35", llvmir.ErrUnsupported, "llvm-dis"},
		{"\xde\xc0\x17\x0b\x00", llvmir.ErrUnsupported, "llvm-dis"},
		{"\n‸int main() {}", llvmir.ErrUnknownFormat, "not textual LLVM IR"},
		{open + "ret void‸\n", truncated, "'}'"},
		{open + "br‸", truncated, "label"},
		{"@s = constant [1 x i8] c‸\"a", truncated, "string"},
		{"‸/* a", truncated, "comment"},
		{"!0 = !‸{i32 1", truncated, "bracket"},
		{"!0 = !{(‸}", malformed, "')'"},
		{open + "br label ‸%x }", malformed, `"x" is not defined`},
		{open + "br label ‸%7 }", malformed, `"7" is not defined`},
		{open + "br label ‸x }", malformed, "a label"},
		{open + "‸br i1 %c }", malformed, "0 labels"},
		{open + "a: ret void ‸a: ret void }", malformed, "twice"},
		{open + "2: ret void ‸1: ret void }", malformed, "must rise"},
		{open + "call void @f() ‸}", malformed, "no terminator"},
		{open + "ret void\n‸define void @g() { ret void }", malformed, `found "define"`},
		{open + "a: switch i8 0, label %a [ ‸b: ret void }", malformed, "']'"},
		{open + "ret void ‸!prof !0 }", malformed, "','"},
		{open + "ret void, !prof ‸!3 }", malformed, "!3 is not defined"},
		{open + "ret void, !prof !‸\"x\" }", malformed, "number"},
		{open + "ret void, !prof !{!\"x\", ‸7} }", malformed, "operand"},
		{open + "ret void } ‸ret", malformed, "top-level"},
		{"@g = global i8 0 ‸}", malformed, "top-level"},
		{"declare void ‸declare void @f()", malformed, "name"},
		{"define void @f() ‸declare void @g()", malformed, "body"},
		{"attributes ‸0 = {}", malformed, "#0"},
		{"!a = ‸!0", malformed, "'!{'"},
		{"!0 = !{} ‸!0 = !{}", malformed, "twice"},
		{"!0 = !{} !‸\"a\"", malformed, "number"},
		{"!0 = ‸i32 1", malformed, "node"},
		{"!0 = !DILocation ‸{}", malformed, "'('"},
		{"!0 = !DILocation(‸1)", malformed, "field"},
		{"!0 = !DILocation(line: ‸-1)", malformed, "number"},
		{"!0 = ‸!DILocation(inlinedAt: !0)", malformed, "within itself"},
		{"!0 = ‸!DILexicalBlock(scope: !0)", malformed, "within itself"},
		{"!llvm.module.flags = !{!0} !0 = ‸!{i32 1, !\"ProfileSummary\", !1}", malformed, "!1 is not defined"},
	} {
		before, after, marked := strings.Cut(c.text, "‸")
		_, err := llvmir.Read(strings.NewReader(before+after), &llvmir.ReadOptions{Name: "m.ll"})
		where := "m.ll: "
		if marked {
			where = fmt.Sprintf("m.ll:%d:%d: ", 1+strings.Count(before, "\n"), len(before)-strings.LastIndex(before, "\n"))
		}
		if !errors.Is(err, c.cause) || !strings.HasPrefix(err.Error(), where) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s\ngot %v; want %s%v: ...%s...", c.text, err, where, c.cause, c.says)
		}
	}
}

// inlineChain returns a function whose one instruction is inlined n calls deep,
// each call within a lexical block of the one before.
func inlineChain(n int) string {
	var text strings.Builder
	text.WriteString("define void @f() { ret void, !dbg !0 }\n")
	for i := 0; i < 2*n; i += 2 {
		fmt.Fprintf(&text, "!%d = !DILocation(scope: !%d, inlinedAt: !%d)\n!%[2]d = !DILexicalBlock(scope: !%[4]d)\n", i, i+1, i+2, i+3)
	}
	fmt.Fprintf(&text, "!%d = !DILocation(scope: !%d)\n!%[2]d = !DISubprogram(name: \"f\")\n", 2*n, 2*n+1)
	return text.String()
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		within, past string
		opts         llvmir.ReadOptions
	}{
		{"!0 = !{}", "!10 = !{}", llvmir.ReadOptions{MaxSize: 8}},
		{"declare void @abc()", "declare void @abcd()", llvmir.ReadOptions{MaxNameLength: 3}},
		{inlineChain(1024), inlineChain(1025), llvmir.ReadOptions{}},
		{inlineChain(50_000), inlineChain(50_001), llvmir.ReadOptions{MaxInlineDepth: 50_000}},
		{"!0 = !" + strings.Repeat("{", 1e6) + strings.Repeat("}", 1e6), "!0 = " + strings.Repeat("!DILocation(scope: ", 1e5), llvmir.ReadOptions{}},
	} {
		if _, err := llvmir.Read(strings.NewReader(c.within), &c.opts); err != nil {
			t.Errorf("%.40s: %v", c.within, err)
		}
		if _, err := llvmir.Read(strings.NewReader(c.past), &c.opts); !errors.Is(err, llvmir.ErrLimit) {
			t.Errorf("%.40s: got %v, want ErrLimit", c.past, err)
		}
	}
}

func TestFailingReader(t *testing.T) {
	_, err := llvmir.Read(io.MultiReader(strings.NewReader("!0 = !{}"), iotest.ErrReader(io.ErrClosedPipe)), nil)
	if failed, ok := errors.AsType[*llvmir.ReadError](err); !ok || !errors.Is(err, io.ErrClosedPipe) || failed.Offset != 8 {
		t.Errorf("got %v", err)
	}
}

// exercise checks that any text gives a typed error or a module that survives a rewrite.
func exercise(t *testing.T, text string) {
	m, err := llvmir.Read(strings.NewReader(text), nil)
	if err != nil {
		failed, ok := errors.AsType[*llvmir.ReadError](err)
		if !ok || failed.Line == 0 && !errors.Is(err, llvmir.ErrEmpty) && !errors.Is(err, llvmir.ErrUnsupported) {
			t.Fatalf("%v has no position, in\n%s", err, text)
		}
		return
	}
	if written := write(t, m); written != text && text[0] < 0xef { // else a byte-order mark is gone
		t.Fatalf("%q is written back as %q", text, written)
	}
	m.Verify(nil)
	annotateEverything(m)
	m.Verify(nil)
	if diff := cmp.Diff(outline(m), outline(read(t, write(t, m)))); diff != "" {
		t.Fatalf("the rewrite of\n%s\nreads differently:\n%s", text, diff)
	}
}

func TestDamagedModule(t *testing.T) {
	text := awkward(t)
	for i := range len(text) {
		exercise(t, text[:i])
		exercise(t, text[:i]+text[i+1:])
		exercise(t, text[:i]+string(`"!,}%(0 `[i%8])+text[i+1:])
	}
}

func FuzzRead(f *testing.F) {
	f.Add(awkward(f))
	f.Add(pick)
	f.Add(inlineChain(2))
	f.Add(withSummary)
	f.Fuzz(exercise)
}
