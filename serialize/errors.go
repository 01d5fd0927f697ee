package serialize

import (
	"errors"

	"github.com/pgokit/pgokit/internal/fault"
)

// A ReadError says where and why an input could not be read. Use it as
// *ReadError, with errors.As. Its fields are:
//
//	Input  string // the input's name, if it has one
//	Line   int    // from 1; 0 in binary input
//	Column int    // in bytes, from 1; 0 if the whole line is meant
//	Offset int64  // bytes from the start of binary input, once gunzipped; -1 if there is none to give
//	Err    error  // wraps one of this package's causes, or the reader's own error
type ReadError = fault.ReadError

// The causes of a [ReadError], for errors.Is.
var (
	// ErrEmpty is an input of no bytes, or of only blank lines and comments.
	ErrEmpty = fault.ErrEmpty
	// ErrTruncated is an input that ends too early.
	ErrTruncated = fault.ErrTruncated
	// ErrMalformed is an input that breaks its format's rules.
	ErrMalformed = fault.ErrMalformed
	// ErrUnsupported is a version or feature of a format that is not handled.
	// It wraps [errors.ErrUnsupported].
	ErrUnsupported = fault.ErrUnsupported
	// ErrLimit is an input past one of the limits in [ReadOptions].
	ErrLimit = fault.ErrLimit
	// ErrUnknownFormat is an input that is no profile at all.
	ErrUnknownFormat = fault.ErrUnknownFormat
	// ErrRecording is a perf.data file, from which a profile can be made. It comes
	// together with ErrUnknownFormat.
	ErrRecording = errors.New("the file is a perf recording, not a profile")
	// ErrWrongKind is a profile of another model than was asked for. [Write]
	// returns it too, for a format of another model.
	ErrWrongKind = fault.ErrWrongKind
	// ErrNeedsExecutable is a raw profile whose records are in the program that wrote it.
	ErrNeedsExecutable = fault.ErrNeedsExecutable
)

// ErrUnrepresentable is the cause when a writer refuses a profile that the
// format cannot hold. Nothing has been written then.
var ErrUnrepresentable = fault.ErrUnrepresentable
