package serialize

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
)

// refusePacked returns an error that says to unpack the input, if it is packed in
// a way that no format is.
func refusePacked(h head) error {
	for _, packer := range [...]struct{ name, magic, command string }{
		{name: "xz", magic: "\xfd7zXZ\x00", command: "xz -d"},
		{name: "zstd", magic: "\x28\xb5\x2f\xfd", command: "zstd -d"},
	} {
		if bytes.HasPrefix(h.data, []byte(packer.magic)) {
			return fault.AtOffset(0, fault.ErrUnknownFormat,
				"the file is packed with %s; unpack it first, with %s", packer.name, packer.command)
		}
	}
	return nil
}

// refuseGzipped looks inside an input that may be gzipped, and returns an error
// that says to unpack it if it holds a format other than pprof. Any other fault
// is left for the decoder of pprof to find.
func refuseGzipped(src *source.Source) error {
	// Enough for the tables of a deflate block, and for two lines with long names.
	const packedSize = 4 << 10
	const plainSize = 4 << 10
	packed, err := src.Peek(packedSize)
	if err != nil {
		return err
	}
	z, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil //nolint:nilerr // it is not gzipped
	}
	plain, err := io.ReadAll(io.LimitReader(z, plainSize))
	h := head{data: plain, whole: err == nil && len(plain) < plainSize, last: true}
	format, err := detectBinary(h)
	if format == 0 && err == nil {
		format, _ = detectText(h, 0) // which gives no format with an error
	}
	if format == 0 || format == Pprof {
		return nil
	}
	return fault.AtOffset(0, fault.ErrUnknownFormat,
		"the file is %v, packed with gzip; unpack it first, with gunzip", format)
}
