package instr

// Flags are the bits of a version word that describe the records.
type Flags uint64

// The flags, where the binary formats have them.
const (
	LoopEntries  Flags = 1 << 55
	IR           Flags = 1 << 56
	Context      Flags = 1 << 57
	EntryFirst   Flags = 1 << 58
	ByteCoverage Flags = 1 << 60
	EntryOnly    Flags = 1 << 61
	Temporal     Flags = 1 << 63

	KnownFlags = LoopEntries | IR | Context | EntryFirst | ByteCoverage | EntryOnly | Temporal
)

// PublicShift is how far package profile moves the flags down, to fit 32 bits.
const PublicShift = 32

// Names lists the known flags that are set.
func (f Flags) Names() []string {
	var names []string
	add := func(flag Flags, name string) {
		if f&flag != 0 {
			names = append(names, name)
		}
	}
	add(IR, "ir")
	add(Context, "context-sensitive")
	add(EntryFirst, "entry-first")
	add(LoopEntries, "loop-entries")
	add(ByteCoverage, "byte-coverage")
	add(EntryOnly, "entry-only")
	add(Temporal, "temporal")
	return names
}
