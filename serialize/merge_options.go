package serialize

import (
	"io"

	"github.com/pgokit/pgokit/profile"
)

// MergeOptions adjust merging. A nil *MergeOptions means the defaults.
type MergeOptions struct {
	// Read says how each input is read. Its Name and OnLoss are not used.
	Read ReadOptions

	// SkipBadInputs leaves out an input that cannot be read, and reports it,
	// where the merge would otherwise fail. Such an input adds nothing at all.
	// A fault of the machine, such as a lack of descriptors or an I/O error of
	// the disk, fails the merge all the same.
	SkipBadInputs bool
	// Workers is how many cores the merge aims to keep busy. The default is
	// all of them. The result does not depend on it.
	Workers int

	// Open is how [MergeFiles] opens a path, in place of [os.Open]. It is called
	// from many goroutines.
	Open func(path string) (io.ReadCloser, error)

	// OnProgress is called after each input, never concurrently. A slow call
	// holds up the calls of Add, but not [Merger.Result].
	OnProgress func(Progress)
	// OnLoss is told, when the result is made, of all that reading and merging lost.
	OnLoss func(profile.Loss)
}

// Progress tells how far a merge has come.
type Progress struct {
	Input string // the input just finished
	Done  int    // inputs finished
	Total int    // inputs in all; 0 for a Merger, which cannot know
	Bytes int64  // bytes read from the finished inputs
}

// A Report says what became of the inputs of a merge. Its lists are sorted by name.
type Report struct {
	Merged  int          // inputs that were added
	Empty   []string     // inputs with nothing in them, which fail nothing
	Skipped []*ReadError // inputs left out under SkipBadInputs
	Formats []Format     // of the inputs that were read and added, each once and in rising order
}
