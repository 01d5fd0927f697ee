package serialize

import (
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// ReadOptions adjust reading. A nil *ReadOptions means the defaults, and so does
// a limit that is not positive.
type ReadOptions struct {
	// Name is what errors and losses call the input. For a file, it defaults to the path.
	Name string

	// MaxSize limits the bytes of one input, after inflating. The default is
	// 4 GiB, or 1 GiB where an int has 32 bits.
	MaxSize int64
	// MaxInlineDepth limits the nesting of inlined calls. The default is 1,024.
	MaxInlineDepth int
	// MaxNameLength limits the bytes of a name or a line of text. The default is 16 MiB.
	MaxNameLength int

	// DropMemProf consents to reading an InstrIndexed file without its memory
	// profile, which no model holds. Such a file is ErrUnsupported otherwise.
	DropMemProf bool

	// Correlations supply the records that an InstrRaw file lacks if its program, or
	// a part of it, was built with -profile-correlate. The one with the file's build
	// ID is used. If the file needs one and none fits, it is ErrNeedsExecutable.
	Correlations []*Correlation

	// HeadsFromCalls applies when Pprof is read as a Sample. It makes a function's
	// head count the sum of the call targets that name it, in place of zero.
	// That is time spent in the function: pprof does not count calls.
	HeadsFromCalls bool

	// SampleType picks the column of Pprof by its type, such as "cycles" or "cpu-clock". The
	// default is what Go takes: the first that is samples/count or cpu/nanoseconds.
	SampleType string

	// KeepLabels and DropLabels pick the samples of Pprof by their labels, such as
	// those of runtime/pprof.Do. Each lists, for a key, the values that match it; with
	// none, any value does. A sample is read if it matches every key of KeepLabels
	// and none of DropLabels. The others are reported as LossRemoved. The edges of
	// a Preprofile, and of pprof that this package wrote, have no labels.
	KeepLabels, DropLabels map[string][]string

	// OnLoss is told of what the input holds but the model does not.
	OnLoss func(profile.Loss)
}

func (o *ReadOptions) limits() source.Limits {
	return source.Limits{MaxSize: o.MaxSize, MaxInlineDepth: o.MaxInlineDepth, MaxNameLength: o.MaxNameLength}
}

// WriteOptions adjust writing. A nil *WriteOptions means the defaults. An option
// that does not apply to the format is ignored.
type WriteOptions struct {
	// Format defaults to SampleExtBinary, InstrIndexed or Pprof, by the model.
	Format Format

	// Compress deflates the sections of SampleExtBinary, and gzips Pprof.
	// Compressed bytes may change with the version of the compressor.
	Compress bool
	// MD5 stores GUIDs in place of names in SampleExtBinary. That happens anyway
	// if the profile knows some function by its GUID alone.
	MD5 bool
	// SplitLayout stores the functions with inlinees apart from the rest in
	// SampleExtBinary, for ThinLTO; it cannot hold contexts. In SampleText it
	// marks the rest, in a way that LLVM 19 rejects.
	SplitLayout bool

	// LLVM is the major release, from 14 to 23, that will read the output. It
	// settles the version of InstrIndexed, and the names of static functions are
	// spelled as that release looks them up. What it cannot read is left out, and
	// reported; counters that it would misread are refused. By default the output is
	// for the release that made the data.
	LLVM int
	// GCC is the major release, from 11 to 16, that will read a Sample. It settles
	// the format; another in Format is an error. Names, discriminators and counts
	// that the release would misread are changed so that it does not, and reported.
	// Without it, each of GCC's formats gets the changes that all its readers need.
	GCC int

	// IndexedVersion is the version of InstrIndexed, from 7 to 14. The default is
	// the profile's OldestVersion, which the compiler that made the data can read;
	// after a merge of several releases' data, that is the newest of them.
	IndexedVersion int

	// OnLoss is told of what the format has no place for.
	OnLoss func(profile.Loss)
}
