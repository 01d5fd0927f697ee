package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/verify"
)

// ruleWrongFormat is the one rule that package verify cannot check, since it is
// about a file and not the profile in it: the release cannot open the file.
const ruleWrongFormat verify.Rule = "wrong-format"

// A checkedFile is a profile, and what only its file can tell.
type checkedFile struct {
	profile profile.Profile
	format  serialize.Format
	head    []byte // the first bytes
	// hasNewLines says that a text has one of the lines that older releases reject:
	// "!Flat" in samples, "$0" in instrumentation.
	hasNewLines bool
}

func readChecked(r io.Reader, opts *serialize.ReadOptions) (*checkedFile, error) {
	format, r, err := serialize.Detect(r, opts)
	if err != nil {
		return nil, err
	}
	file := &checkedFile{format: format}
	var watch watcher
	switch format {
	case serialize.SampleText:
		watch.marker = []byte(" !Flat")
		r = io.TeeReader(r, &watch)
	case serialize.InstrText:
		watch.marker = []byte("\n$0")
		r = io.TeeReader(r, &watch)
	}
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(32) // a short file has less, and Read reports any error again
	file.head = bytes.Clone(head)
	file.profile, err = serialize.Read(buffered, opts)
	file.hasNewLines = watch.seen
	return file, err
}

// A watcher looks for a marker in what is written to it.
type watcher struct {
	marker []byte
	window []byte // the end of the last write, in which the marker may have begun
	seen   bool
}

func (w *watcher) Write(data []byte) (int, error) {
	w.window = append(w.window, data...)
	w.seen = w.seen || bytes.Contains(w.window, w.marker)
	w.window = append(w.window[:0], w.window[max(len(w.window)-len(w.marker), 0):]...)
	return len(data), nil
}

// check returns an error if a release of LLVM cannot open the file.
func (f *checkedFile) check(release int, path string) []verify.Diagnostic {
	what := f.obstacle(release)
	if what == "" {
		return nil
	}
	mend := fmt.Sprintf("profdata merge --llvm=%d", release)
	switch f.format {
	case serialize.Pprof:
		mend += " --sample"
	case serialize.Preprofile:
		mend += " --sample, from the pprof file,"
	}
	return []verify.Diagnostic{{
		Position: verify.Position{Input: path},
		Severity: verify.Error,
		Rule:     ruleWrongFormat,
		Message:  fmt.Sprintf("LLVM %d cannot read %s; expected the file that %s writes", release, what, mend),
	}}
}

// obstacle describes what keeps a release from opening the file, or returns "".
func (f *checkedFile) obstacle(release int) string {
	switch f.format {
	case serialize.InstrRaw:
		if version := f.profile.(*profile.Instr).RawVersion(); version != rawVersionOf(release) {
			return fmt.Sprintf("raw version %d, only its own, %d", version, rawVersionOf(release))
		}
	case serialize.InstrText, serialize.SampleText:
		return f.textObstacle(release)
	case serialize.SampleBinary, serialize.SampleExtBinary:
		// The version follows the magic number, which is a varint too.
		_, magicSize := binary.Uvarint(f.head)
		if version, _ := binary.Uvarint(f.head[magicSize:]); version > 103 && release < 23 {
			return fmt.Sprintf("sample profiles of version %d", version)
		}
	case serialize.SampleCompactBinary:
		if release > 16 {
			return "the compact-binary format, which was removed after LLVM 16"
		}
	case serialize.SampleGCOV1, serialize.SampleGCOV2, serialize.SampleGCOV3:
		return fmt.Sprintf("the format %v, which is for GCC", f.format)
	case serialize.Pprof, serialize.Preprofile:
		return fmt.Sprintf("the format %v, which is for Go", f.format)
	}
	return ""
}

func (f *checkedFile) textObstacle(release int) string {
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(f.head, []byte(mark)) {
			return "text that starts with a byte-order mark"
		}
	}
	counts, isInstr := f.profile.(*profile.Instr)
	switch {
	case !isInstr && f.hasNewLines && release < 20:
		return "!Flat lines"
	case isInstr && f.hasNewLines && release < 18:
		return "$0 lines"
	case isInstr && counts.Flags()&profile.InstrByteCoverage != 0 && release < 18:
		return "the directive :single_byte_coverage"
	}
	return ""
}

// rawVersionOf returns the one version of the raw format that a release reads.
func rawVersionOf(release int) int {
	switch {
	case release >= 23:
		return 11
	case release >= 19:
		return 10
	case release == 18:
		return 9
	}
	return 8
}
