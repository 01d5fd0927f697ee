package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pgokit/pgokit/serialize"
)

// inputs are the files to merge.
type inputs []serialize.File

// add adds a file, or every file below a directory.
func (in *inputs) add(path string, weight uint64) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		*in = append(*in, serialize.File{Path: path, Weight: weight})
		return nil //nolint:nilerr // the merge reports it, or skips it
	}
	// The separator makes the walk enter a directory that is a symbolic link.
	return filepath.WalkDir(path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
			*in = append(*in, serialize.File{Path: path, Weight: weight})
		}
		return nil
	})
}

// addWeighted adds "WEIGHT,FILE".
func (in *inputs) addWeighted(spec string) error {
	digits, path, _ := strings.Cut(spec, ",")
	weight, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || weight == 0 || path == "" {
		return errors.New("expected WEIGHT,FILE with a weight of at least 1")
	}
	return in.add(path, weight)
}

// addList adds each line of a file, "FILE" or "WEIGHT,FILE".
func (in *inputs) addList(path string) error {
	return eachLine(path, func(line string) error {
		if weight, _, ok := strings.Cut(line, ","); ok && strings.Trim(weight, "0123456789+-. ") == "" {
			return in.addWeighted(line)
		}
		return in.add(line, 1)
	})
}

// eachLine visits the lines of a small text file, trimmed, leaving out blank lines and # comments.
func eachLine(path string, visit func(line string) error) error {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return err
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := visit(line); err != nil {
			return fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	return nil
}
