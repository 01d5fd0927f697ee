package native

import (
	"bytes"
	"debug/elf"
	"path"
	"path/filepath"
	"slices"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
)

// A match says whether a recorded file is the executable.
type match uint8

const (
	otherFile match = iota
	otherBuild
	byName
	byBuildID
)

// A locator turns the addresses of a running process into the executable's.
type locator struct {
	*Executable
	names   []string // that the executable goes by
	matches map[*recording.File]match

	// trustedName is set once an address was taken for ours without a build ID to show it.
	trustedName bool
	// outside counts addresses that should be ours, but are in none of our code.
	outside uint64

	lastFile  *recording.File // neighbouring addresses mostly share one
	lastMatch match
}

func (e *Executable) newLocator() *locator {
	names := []string{filepath.Base(e.file.Path)}
	if target, err := filepath.EvalSymlinks(e.file.Path); err == nil {
		names = append(names, filepath.Base(target)) // the kernel records a library's own name, not its link's
	}
	return &locator{Executable: e, names: names, matches: map[*recording.File]match{}}
}

func (l *locator) hasName(recordedPath string) bool {
	return slices.Contains(l.names, path.Base(recordedPath))
}

func (l *locator) match(file *recording.File) match {
	m, ok := l.matches[file]
	if ok {
		return m
	}
	switch {
	case len(file.BuildID) > 0 && sameBuildID(file.BuildID, l.file.BuildID):
		m = byBuildID
	case len(file.BuildID) > 0 && l.hasName(file.Path):
		m = otherBuild
	case len(file.BuildID) == 0 && l.hasName(file.Path):
		m = byName
	}
	l.matches[file] = m
	return m
}

// sameBuildID allows for perf's field, which cuts or pads an ID to 20 bytes.
func sameBuildID(recorded, own []byte) bool {
	const fieldSize = 20
	padding, ok := bytes.CutPrefix(recorded, own[:min(len(own), fieldSize)])
	return ok && len(own) > 0 && len(bytes.Trim(padding, "\x00")) == 0
}

// locate returns false for an address that is not in the executable's code.
func (l *locator) locate(space recording.Space, address uint64) (uint64, bool) {
	m := space.Find(address)
	if m == nil {
		return 0, false
	}
	if m.File != l.lastFile {
		l.lastFile = m.File
		l.lastMatch = l.match(m.File)
	}
	if l.lastMatch < byName {
		return 0, false
	}
	l.trustedName = l.trustedName || l.lastMatch == byName
	own, ok := l.file.CodeAddress(m.FileOffset(address))
	if !ok {
		l.outside++
	}
	return own, ok
}

// fixedSpace returns where the executable lies in any process, or nil if the loader chooses.
func (l *locator) fixedSpace() recording.Space {
	var space recording.Space
	file := &recording.File{Path: l.names[0]}
	for _, s := range l.file.ELF.Progs {
		if l.file.ELF.Type == elf.ET_EXEC && s.Type == elf.PT_LOAD && s.Flags&elf.PF_X != 0 {
			space = space.With(recording.Mapping{Start: s.Vaddr, End: s.Vaddr + s.Filesz, Offset: s.Off, File: file})
		}
	}
	return space
}

// whyNoSamples explains a recording that has none in the executable. busiest is where most of its samples are.
func (l *locator) whyNoSamples(files []*recording.File, busiest string) error {
	name := fault.Printable(l.file.Path)
	var best match
	for _, file := range files {
		best = max(best, l.match(file))
	}
	switch {
	case best == otherBuild:
		i := slices.IndexFunc(files, func(file *recording.File) bool { return l.match(file) == otherBuild })
		return fault.AtOffset(-1, ErrMismatch, "%s was recorded with the build ID %x, but %s has %q; "+
			"give the executable that ran, or record this one", fault.Printable(files[i].Path), files[i].BuildID,
			name, l.BuildID())
	case l.outside > 0:
		return l.rebuilt()
	case busiest == "":
		return fault.AtOffset(-1, ErrNoSamples, "the recording has none at all; record a longer run")
	case len(files) == 0:
		return fault.AtOffset(-1, ErrNoSamples, "the recording has no maps; run perf script with --show-mmap-events")
	case best == otherFile:
		return fault.AtOffset(-1, ErrNoSamples, "%s did not run, and most samples are in %s; "+
			"give the executable that ran, under the name that it had", name, fault.Printable(busiest))
	}
	return fault.AtOffset(-1, ErrNoSamples, "%s ran, but most samples are in %s; "+
		"record a longer run, or give that file", name, fault.Printable(busiest))
}

func (l *locator) rebuilt() error {
	return fault.AtOffset(-1, ErrMismatch, "the recorded addresses do not fit the instructions of %s, "+
		"so it has been rebuilt; give the executable that ran, or record this one", fault.Printable(l.file.Path))
}
