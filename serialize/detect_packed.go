package serialize

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/source"
	"github.com/pgokit/pgokit/profile"
)

const gzipMagic = "\x1f\x8b"

// maxGzipLayers allows for a CI system that packs pprof, which is gzipped already.
// Without a limit, a file that inflates to itself would be read forever.
const maxGzipLayers = 2

// An encoding is how an input holds its profile.
type encoding struct {
	format Format
	// gzipLayers are those that the format's own readers do not take off. One
	// layer is part of pprof.
	gzipLayers int
}

// isGzipped leaves any error for the next look at src.
func isGzipped(src *source.Source) bool {
	start, _ := src.Peek(firstHead)
	return bytes.HasPrefix(start, []byte(gzipMagic))
}

// detectUnder peeks at what has come out of that many layers of gzip.
func detectUnder(src *source.Source, want profile.Kind, layersAbove int) (encoding, error) {
	if !isGzipped(src) {
		format, err := detectPlain(src, want, layersAbove > 0)
		return encoding{format: format}, err
	}
	if layersAbove == maxGzipLayers {
		return encoding{}, fault.AtOffset(0, fault.ErrLimit, "the file is gzipped more than %d times", maxGzipLayers)
	}
	plain, err := src.PeekGunzipped()
	if err != nil {
		return encoding{}, err
	}
	inside, err := detectUnder(plain, want, layersAbove+1)
	switch {
	case errors.Is(err, fault.ErrEmpty) && plain.Offset() == 0 && want == profile.KindCallGraph:
		return encoding{format: Pprof}, nil // a message without fields, as Go takes it
	case err != nil:
		return encoding{}, err
	}
	if inside.format != Pprof || isGzipped(plain) {
		inside.gzipLayers++
	}
	return inside, nil
}

// unpack returns the input as its format's reader takes it.
func (e encoding) unpack(src *source.Source) (*source.Source, error) {
	for range e.gzipLayers {
		plain, err := src.Unpack()
		if err != nil {
			return src, err
		}
		src = plain
	}
	return src, nil
}

// refuseForeign returns an error that says what to do, if the input is a kind of
// file that users mistake for a profile.
func refuseForeign(h head, want profile.Kind) error {
	if isPerfRecording(h) {
		converter := "profgen"
		if want == profile.KindCallGraph {
			converter = "gopgo merge -exe"
		}
		return &ReadError{Err: fmt.Errorf("%w: %w; %s makes one from it and the executable",
			ErrUnknownFormat, ErrRecording, converter)}
	}
	for _, packer := range [...]struct{ name, magic, command string }{
		{name: "xz", magic: "\xfd7zXZ\x00", command: "xz -d"},
		{name: "zstd", magic: "\x28\xb5\x2f\xfd", command: "zstd -d"},
		{name: "zip", magic: "PK\x03\x04", command: "unzip"},
	} {
		if bytes.HasPrefix(h.data, []byte(packer.magic)) {
			return mustUnpack(packer.name, packer.command)
		}
	}
	if isTar(h) {
		return mustUnpack("tar", "tar -xf")
	}
	return nil
}

func mustUnpack(packer, command string) error {
	return fault.AtOffset(0, fault.ErrUnknownFormat,
		"the file is packed with %s; unpack it first, with %s", packer, command)
}

// isTar wants the NUL before the magic number too, so that no text can pass.
func isTar(h head) bool {
	const magicOffset = 257
	return len(h.data) > magicOffset && bytes.HasPrefix(h.data[magicOffset-1:], []byte("\x00ustar"))
}

// isPerfRecording looks past the magic number, in either byte order, since that
// could start a name: no name has the NULs of the size that follows.
func isPerfRecording(h head) bool {
	const magicSize, sizeEnd = 8, 16
	if !bytes.HasPrefix(h.data, []byte("PERFILE2")) && !bytes.HasPrefix(h.data, []byte("2ELIFREP")) {
		return false
	}
	return len(h.data) == magicSize || bytes.IndexByte(h.data[:min(len(h.data), sizeEnd)], 0) >= 0
}
