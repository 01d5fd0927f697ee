package serialize

import "github.com/pgokit/pgokit/internal/fault"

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
	ErrEmpty = cause("empty input")
	// ErrTruncated is an input that ends too early.
	ErrTruncated = cause("truncated input")
	// ErrMalformed is an input that breaks its format's rules.
	ErrMalformed = cause("malformed input")
	// ErrUnsupported is a version or feature of a format that is not handled.
	// It wraps [errors.ErrUnsupported].
	ErrUnsupported = unsupported("unsupported version or feature")
	// ErrLimit is an input past one of the limits in [ReadOptions].
	ErrLimit = cause("limit exceeded")
	// ErrUnknownFormat is an input that is no profile at all.
	ErrUnknownFormat = cause("unrecognized format")
	// ErrRecording is a perf.data file, from which a profile can be made. It comes
	// together with ErrUnknownFormat.
	ErrRecording = cause("the file is a perf recording, not a profile")
	// ErrWrongKind is a profile of another model than was asked for. [Write]
	// returns it too, for a format of another model.
	ErrWrongKind = cause("wrong kind of profile")
	// ErrNeedsExecutable is a raw profile whose records are in the program that wrote it.
	ErrNeedsExecutable = cause("profile needs its executable")
)

// ErrUnrepresentable is the cause when a writer refuses a profile that the
// format cannot hold. Nothing has been written then.
var ErrUnrepresentable = cause("not representable")

// These give the same error for the same text, so the causes above are those of the codecs.
func cause(text string) error       { return fault.Cause(text) }
func unsupported(text string) error { return fault.Unsupported(text) }
