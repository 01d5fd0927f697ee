package instrelf

import (
	"bytes"
	"context"
	"debug/dwarf"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/codec/instrraw"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/machine/elffile"
	"github.com/pgokit/pgokit/internal/testing/oracle"
)

const objects = "../../../profile/native/testdata/instr/"

var benchmarked = flag.String("executable", objects+"debug.so", "the `file` that BenchmarkRead reads")

func open(t testing.TB, path string) *elffile.File {
	file, err := elffile.Open(path, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func sectionsOf(file *elffile.File) *debugSections {
	r := sectionReader{file: file}
	return &debugSections{
		info: r.read(".debug_info"), abbrev: r.read(".debug_abbrev"), str: r.read(".debug_str"),
		strOffsets: r.read(".debug_str_offsets"), addr: r.read(".debug_addr"), bigEndian: file.ELF.Data.String() == "ELFDATA2MSB",
	}
}

// tagsByStandardLibrary is the reference for skimming.
func tagsByStandardLibrary(t testing.TB, file *elffile.File) (tags []dwarf.Tag) {
	data, err := file.ELF.DWARF()
	if err != nil {
		t.Fatal(err)
	}
	for r := data.Reader(); ; {
		entry, err := r.Next()
		if err != nil {
			t.Fatal(err)
		}
		if entry == nil {
			return tags
		}
		if entry.Tag != 0 {
			tags = append(tags, entry.Tag)
		}
	}
}

func checkSkimming(t *testing.T, path string) {
	file := open(t, path)
	r := probeReader{debugSections: sectionsOf(file), tables: map[uint64]*abbreviationTable{}}
	var tags []dwarf.Tag
	for info := r.at(r.info, 0); info.Len() > 0; {
		r.unit = cutUnit(info)
		for table := r.abbreviations(); r.unit.Len() > 0; {
			if a := table.find(r.unit.Uvarint()); a != nil {
				r.readEntry(a)
				tags = append(tags, a.tag)
			}
		}
		if err := r.unit.Err(); err != nil {
			t.Fatal(err)
		}
	}
	if want := tagsByStandardLibrary(t, file); len(want) == 0 || !slices.Equal(tags, want) {
		t.Errorf("%s: %d entries, want %d", path, len(tags), len(want))
	}
}

func TestSkimmingFindsEveryEntry(t *testing.T) {
	for _, name := range []string{"mixed.so", "debug-powerpc.so", "lines.so"} {
		checkSkimming(t, objects+name)
	}
}

// A program may link objects of any compiler beside the correlated ones.
func TestSkimmingWhatCompilersWrite(t *testing.T) {
	source := oracle.TempFile(t, "a.cc", "#include <vector>\nenum E { low = -70000 };\nconstexpr __int128 wide = 5;\n"+
		"int main(int n, char **) { E e = low; std::vector<int> v(n + e + wide); return v.size(); }\n")
	for _, command := range [][]string{
		{"g++", "-gdwarf-2"}, {"g++", "-gdwarf-5", "-fdebug-types-section"}, {"g++", "-gdwarf-5", "-gdwarf64"},
		{"clang++-22", "-gdwarf-5", "-gz"}, {"clang++-22", "-gdwarf-5", "-gsplit-dwarf"},
	} {
		dir := t.TempDir()
		compile := exec.CommandContext(t.Context(), oracle.Tool(t, command[0]), append(command[1:], "-g", "-O1", source)...)
		compile.Dir = dir
		if out, err := compile.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		checkSkimming(t, filepath.Join(dir, "a.out"))
	}
}

func TestSigned(t *testing.T) {
	for encoded, want := range map[string]int64{"\x02": 2, "\x7e": -2, "\xff\x00": 127, "\x80\x7f": -128, "\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f": -1 << 63} {
		if got := int64(signed(cursor.New([]byte(encoded), 0))); got != want {
			t.Errorf("%x is %d, want %d", encoded, got, want)
		}
	}
}

func TestProbes(t *testing.T) {
	for _, name := range []string{"debug.so", "debug-powerpc.so"} {
		tables, err := Read(t.Context(), open(t, objects+name))
		got := ""
		for _, p := range tables.Probes {
			got += fmt.Sprintf("%v %d+%d, ", p.Name, (p.Address-tables.Counters.Address)/8, p.Count)
		}
		if want := "shared 0+3, work 3+1, a.c;odd 4+2, shared 0+3, other 9+1, "; err != nil || got != want {
			t.Errorf("%s: got %s%v", name, got, err)
		}
	}
}

func TestDamageToAnyByte(t *testing.T) {
	for _, name := range []string{"mixed.so", "partly.so"} {
		sound := oracle.ReadFile(t, objects+name)
		for at := range sound {
			for _, b := range []byte{0, 0xff} {
				damaged := slices.Clone(sound)
				damaged[at] = b
				// The deferred Recover in Read would hide a panic of ours.
				if err := blankOf(t, damaged); err != nil && strings.Contains(err.Error(), "runtime error") {
					t.Fatalf("%s, byte %d: %v", name, at, err)
				}
			}
		}
	}
}

func blankOf(t *testing.T, object []byte) error {
	file, err := elffile.New(bytes.NewReader(object), "")
	if err != nil {
		return err
	}
	tables, err := Read(t.Context(), file)
	if err != nil {
		return err
	}
	correlation, err := instrraw.NewCorrelation(t.Context(), tables)
	if err != nil {
		return err
	}
	_, err = instrraw.Blank(correlation, 10)
	return err
}

func FuzzProbes(f *testing.F) {
	for _, name := range []string{"debug.so", "debug-powerpc.so"} {
		s := sectionsOf(open(f, objects+name))
		f.Add(s.info, s.abbrev, s.str, s.strOffsets, s.addr, s.bigEndian)
	}
	f.Fuzz(func(t *testing.T, info, abbrev, str, strOffsets, addr []byte, bigEndian bool) {
		s := debugSections{info: info, abbrev: abbrev, str: str, strOffsets: strOffsets, addr: addr, bigEndian: bigEndian}
		probes, _ := s.probes(t.Context())
		for _, p := range probes {
			if p.Name.IsZero() || p.Count == 0 || p.Address == 0 {
				t.Errorf("%+v is incomplete", p)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	file := open(b, *benchmarked)
	b.Run("skimming", func(b *testing.B) {
		for b.Loop() {
			if _, err := Read(context.Background(), file); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("only walking with debug-dwarf", func(b *testing.B) {
		for b.Loop() {
			tagsByStandardLibrary(b, file)
		}
	})
}
