package serialize

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

// Detect reads the start of r and returns its format, with a reader that yields
// the whole input again. The content decides, never a file's suffix. The format of
// a gzipped input is that of what it holds. An error is a *[ReadError].
func Detect(r io.Reader, opts *ReadOptions) (Format, io.Reader, error) {
	opts = copyOf(opts)
	src := source.New(r, opts.limits())
	found, err := detect(src, 0)
	return found.format, src, fault.Named(opts.Name, err)
}

// detect peeks at src, and inside it if it is gzipped. If a kind is wanted, the format
// must hold it, and text that is not recognized is left for that kind's parser to
// find fault with.
func detect(src *source.Source, want profile.Kind) (encoding, error) {
	found, err := detectUnder(src, want, 0)
	if err != nil {
		return encoding{}, err
	}
	return found, found.format.requireKind(want)
}

// requireKind returns an error if a kind is wanted that the format does not hold.
func (f Format) requireKind(want profile.Kind) error {
	if want != 0 && !f.holds(want) {
		return fault.AtOffset(0, fault.ErrWrongKind, "want %v data, but the format is %v", want, f)
	}
	return nil
}

// detectPlain is for an input that is not gzipped, though it may have been.
func detectPlain(src *source.Source, want profile.Kind, gunzipped bool) (Format, error) {
	// Text may start with any number of comments, so the head grows until it
	// holds two lines of data, or twice the longest line that is allowed.
	const leastLongestLine = 1 << 20
	longestLine := max(src.MaxNameLength, leastLongestLine)
	for size := firstHead; ; size *= 4 {
		data, err := src.Peek(size)
		if err != nil {
			return 0, err
		}
		h := head{data: data, whole: len(data) < size, last: size/2 >= longestLine, gunzipped: gunzipped}
		format, err := detectBinary(h, want)
		if format == 0 && err == nil {
			format, err = detectText(h, want)
		}
		if format != 0 || err != nil {
			return format, err
		}
	}
}

// requireIndex returns an error unless a file has the one format of its model
// that functions can be looked up in.
func requireIndex(r io.ReaderAt, size int64, indexed Format) error {
	src := source.New(io.NewSectionReader(r, 0, max(size, 0)), source.Limits{})
	if isGzipped(src) {
		return fault.AtOffset(0, fault.ErrUnsupported, "functions cannot be looked up in a gzipped file")
	}
	format, err := detectPlain(src, indexed.Kind(), false)
	if err != nil || format == indexed {
		return err
	}
	return cmp.Or[error](format.requireKind(indexed.Kind()), fault.AtOffset(0, fault.ErrUnsupported,
		"%v has no index, so functions cannot be looked up without reading it all", format))
}

// firstHead is how many bytes detection reads at first.
const firstHead = 512

// A head is the start of an input.
type head struct {
	data      []byte
	whole     bool // the input ends here
	last      bool // no longer head will be tried
	gunzipped bool // it has come out of gzip
}

// detectBinary returns 0 if the input has no binary format's signature.
func detectBinary(h head, want profile.Kind) (Format, error) {
	if len(h.data) == 0 {
		return 0, &ReadError{Err: fault.ErrEmpty}
	}
	table := formatTable()
	for format, row := range table {
		for _, magic := range row.magic {
			if bytes.HasPrefix(h.data, []byte(magic)) {
				return Format(format), nil
			}
			if bytes.HasPrefix([]byte(magic), h.data) {
				return 0, fault.AtOffset(int64(len(h.data)), fault.ErrTruncated, "input ends inside its magic number")
			}
		}
	}
	if err := refuseForeign(h, want); err != nil {
		return 0, err
	}
	for format, row := range table {
		if row.isBinary != nil && row.isBinary(h) {
			return Format(format), nil
		}
	}
	return 0, nil
}

// isGCOV looks past "adcg", which could start a name: no name has the NULs of the next words.
func isGCOV(h head) bool {
	const firstWords = 20
	if !bytes.HasPrefix(h.data, []byte("adcg")) {
		return false
	}
	endsAfterVersion := h.whole && string(h.data) == "adcg*704"
	return endsAfterVersion || bytes.IndexByte(h.data[:min(len(h.data), firstWords)], 0) >= 0
}

// isPprof reports whether h can start a pprof message, which has no magic
// number: its fields must chain, and it must not be plain text. Inside gzip, where
// pprof is usual, the fields may be any.
func isPprof(h head) bool {
	const firstBytes = 32 // enough to hold a small length or field number
	isControl := func(c rune) bool { return c < '\t' || '\r' < c && c < ' ' }
	firstLine, _, _ := bytes.Cut(h.data, []byte("\n"))
	return (pprofFieldsChain(h.data) || h.gunzipped && !hasByteOrderMark(h.data)) &&
		bytes.ContainsFunc(h.data[:min(len(h.data), firstBytes)], isControl) &&
		!isSampleHeader(string(firstLine))
}

// pprofFieldsChain reports whether data is one or more whole fields of a Profile
// message, and perhaps the start of another.
func pprofFieldsChain(data []byte) bool {
	// The numbers of the fields with each wire type, as sets of bits.
	const (
		varintWire   = 0
		varintFields = 1<<7 | 1<<8 | 1<<9 | 1<<10 | 1<<12 | 1<<13 | 1<<14 | 1<<15
		lengthWire   = 2
		lengthFields = 1<<1 | 1<<2 | 1<<3 | 1<<4 | 1<<5 | 1<<6 | 1<<11 | 1<<13
	)
	wholeFields := 0
	for len(data) > 0 {
		field := uint32(1) << (data[0] >> 3)
		wire := data[0] & 7
		isVarint := wire == varintWire && field&varintFields != 0
		isLength := wire == lengthWire && field&lengthFields != 0
		value, n := binary.Uvarint(data[1:])
		if n < 0 || !isVarint && !isLength {
			return false
		}
		data = data[1+n:]
		if n == 0 || isLength && value > uint64(len(data)) {
			break // the head ends inside this field
		}
		if isLength {
			data = data[value:]
		}
		wholeFields++
	}
	return wholeFields > 0
}
