package serialize_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func pack(t *testing.T, data []byte) []byte {
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	if _, err := z.Write(data); err != nil || z.Close() != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestEveryFormatIsReadGzipped(t *testing.T) {
	for format, p := range oneOfEachFormat(t) {
		file := codectest.Write(t, p, &serialize.WriteOptions{Format: format})
		want, err := serialize.Read(bytes.NewReader(file), nil)
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			file = pack(t, file)
			detected, again, err := serialize.Detect(bytes.NewReader(file), nil)
			if whole, _ := io.ReadAll(again); detected != format || !bytes.Equal(whole, file) {
				t.Errorf("%v is detected as %v, %v", format, detected, err)
			}
			got, err := serialize.Read(bytes.NewReader(file), nil)
			if err != nil || serialize.Fingerprint(got) != serialize.Fingerprint(want) {
				t.Errorf("%v is read as another profile, or %v", format, err)
			}
		}
		_, err = serialize.Read(bytes.NewReader(pack(t, file)), nil)
		codectest.Rejected(t, err, serialize.ErrLimit, "gzipped more than 2 times")
	}
}

func TestGzippedTextAsEditorsSaveIt(t *testing.T) {
	text := strings.Repeat("# note\n", 9999) + "f:9:1\n 1: 9\n"
	for _, saved := range codectest.AsSaved(text) {
		codectest.Equal(t, codectest.Sample(t, pack(t, []byte(saved))), codectest.Sample(t, text))
	}
}

func TestAGzippedInputFailsAsAPlainOneDoes(t *testing.T) {
	long := pack(t, []byte(strings.Repeat("f:9:1\n 1: 9\n", 1000)))
	wrongSum := bytes.Clone(long)
	wrongSum[len(wrongSum)-5]++
	for _, c := range []struct {
		file    []byte
		maxSize int64
		want    error
	}{
		{file: pack(t, nil), want: serialize.ErrEmpty},
		{file: pack(t, []byte("f:9:1\n 1: x\n")), want: serialize.ErrMalformed},
		{file: pack(t, []byte("\xfflprofi\x81")), want: serialize.ErrWrongKind},
		{file: long[:20], want: serialize.ErrTruncated},
		{file: long[:len(long)-1], want: serialize.ErrTruncated},
		{file: wrongSum, want: serialize.ErrMalformed},
		{file: long, maxSize: 10_000, want: serialize.ErrLimit},
	} {
		_, err := serialize.ReadSample(bytes.NewReader(c.file), &serialize.ReadOptions{MaxSize: c.maxSize})
		if !errors.Is(codectest.Positioned(t, err), c.want) {
			t.Errorf("%x: got %v, want %v", c.file, err, c.want)
		}
	}
}

func TestAGzippedFileHasNoIndex(t *testing.T) {
	file := pack(t, codectest.Write(t, codectest.InstrOf(t, ":ir/f/1/1/9"), nil))
	_, err := serialize.OpenInstr(bytes.NewReader(file), int64(len(file)), nil)
	codectest.Rejected(t, err, serialize.ErrUnsupported, "gzipped")
}

func TestAnArchiveIsToldToBeUnpacked(t *testing.T) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	if err := errors.Join(w.WriteHeader(&tar.Header{Name: "a.profraw"}), w.Close()); err != nil {
		t.Fatal(err)
	}
	for advice, file := range map[string][]byte{
		"xz -d":   []byte("\xfd7zXZ\x00\x00\x04\xe6\xd6\xb4\x46"),
		"zstd -d": []byte("\x28\xb5\x2f\xfd\x04\x58\x31\x00\x00"),
		"unzip":   []byte("PK\x03\x04\x14\x00\x00\x00"),
		"tar -xf": pack(t, archive.Bytes()),
	} {
		_, err := serialize.Read(bytes.NewReader(file), nil)
		codectest.Rejected(t, err, serialize.ErrUnknownFormat, advice)
		_, err = serialize.ReadSample(bytes.NewReader(file), nil)
		codectest.Rejected(t, err, serialize.ErrUnknownFormat, advice)
	}
}

func TestAPerfRecordingIsToldToBeConverted(t *testing.T) {
	const header = "PERFILE2h\x00\x00\x00\x00\x00\x00\x00"
	for _, file := range [][]byte{[]byte(header), []byte("2ELIFREP\x00\x00\x00\x00\x00\x00\x00h"), pack(t, []byte(header))} {
		_, err := serialize.Read(bytes.NewReader(file), nil)
		codectest.Rejected(t, err, serialize.ErrRecording, "perf recording, not a profile; profgen")
		_, err = serialize.ReadInstr(bytes.NewReader(file), nil)
		codectest.Rejected(t, err, serialize.ErrUnknownFormat, "profgen")
		_, err = serialize.ReadCallGraph(bytes.NewReader(file), nil)
		codectest.Rejected(t, err, serialize.ErrRecording, "gopgo merge -exe")
	}
	if p, err := serialize.Read(strings.NewReader("PERFILE2:9:1\n 1: 9\n"), nil); err != nil || p.Kind() != profile.KindSample {
		t.Errorf("a function with the name of the magic number: %v", err)
	}
}
