// Package recording is what the readers of profilers' output share: a sample, and
// the memory maps that say which file an address belongs to.
package recording

import "slices"

// A File is an executable or library that was mapped.
type File struct {
	Path    string
	BuildID []byte // nil if it was not recorded; old recorders pad it with zeros to 20 bytes
}

// A Mapping is executable memory, from Start up to End, that holds a file from Offset on.
type Mapping struct {
	Start, End, Offset uint64
	File               *File // one pointer for each file of a recording
}

// FileOffset returns where in the file a mapped address lies.
func (m *Mapping) FileOffset(address uint64) uint64 { return address - m.Start + m.Offset }

// Holds reports whether an address is in the mapping.
func (m *Mapping) Holds(address uint64) bool { return m.Start <= address && address < m.End }

// A Space is the mappings of one process, in order. Processes can share one.
type Space []Mapping

// Find returns the mapping that holds an address, or nil.
func (s Space) Find(address uint64) *Mapping {
	if i := s.firstEndingAfter(address); i < len(s) && s[i].Start <= address {
		return &s[i]
	}
	return nil
}

func (s Space) firstEndingAfter(address uint64) int {
	low, high := 0, len(s)
	for low < high {
		if middle := (low + high) / 2; s[middle].End > address {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// Overlapping returns the mappings that share an address with m.
func (s Space) Overlapping(m Mapping) []Mapping {
	first := s.firstEndingAfter(m.Start)
	end := first
	for end < len(s) && s[end].Start < m.End {
		end++
	}
	return s[first:end]
}

// With returns a new space, in which m has replaced whatever lay at its addresses.
func (s Space) With(m Mapping) Space { return slices.Clone(s).Set(m) }

// Set is like [Space.With], but uses the memory of s, which nothing else may share.
func (s Space) Set(m Mapping) Space {
	if m.Start >= m.End {
		return s
	}
	first := s.firstEndingAfter(m.Start)
	old := s.Overlapping(m)
	middle := []Mapping{m}
	if len(old) > 0 {
		if head := old[0]; head.Start < m.Start {
			head.End = m.Start
			middle = []Mapping{head, m}
		}
		if tail := old[len(old)-1]; tail.End > m.End {
			tail.Offset = tail.FileOffset(m.End)
			tail.Start = m.End
			middle = append(middle, tail)
		}
	}
	return slices.Replace(s, first, first+len(old), middle...)
}

// A Branch is one taken branch, call or return.
type Branch struct{ From, To uint64 }

// Registers are the values that a thread's registers had, by perf's numbers for them.
type Registers struct {
	Present uint64 // a bit for each register that was recorded
	Values  [64]uint64
}

// A Sample is what a thread was doing at one moment. Its addresses are those of
// the running process. Readers use one Sample, and its slices, again and again.
type Sample struct {
	Space     Space
	IP        uint64
	Kernel    bool     // IP is not in user space
	Count     uint64   // how many samples like this there were
	Period    Period   // what each of them stands for
	Callers   []uint64 // the call chain's part in user space: the interrupted address, and then return addresses
	Branches  []Branch // the last ones taken, newest first
	Registers Registers
}

// A Period is how far apart samples are. The zero Period is unknown.
type Period struct {
	Length uint64
	Unit   string // Nanoseconds, or the name of an event
}

// Nanoseconds is the unit of clocks, and of any event that is sampled at a frequency.
const Nanoseconds = "nanoseconds"

// Facts are what a reader learns of a recording beside its samples.
type Facts struct {
	Files []*File // all that were mapped
	// OtherEvents counts the samples that were passed over, being of another event than the best one.
	OtherEvents uint64
	// Lost counts the samples that the recorder had no room for.
	Lost uint64
}

// Files gives each distinct file one pointer, and lists them in order of appearance.
type Files struct {
	List  []*File
	index map[[2]string]*File
}

// Intern returns the file with a path and a build ID.
func (f *Files) Intern(path string, buildID []byte) *File {
	key := [2]string{path, string(buildID)}
	if file, ok := f.index[key]; ok {
		return file
	}
	if f.index == nil {
		f.index = map[[2]string]*File{}
	}
	file := &File{Path: path, BuildID: slices.Clone(buildID)}
	f.index[key] = file
	f.List = append(f.List, file)
	return file
}
