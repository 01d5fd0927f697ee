package perfscript

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/fault"
)

// Such lines look like these:
//
//	PERF_RECORD_MMAP2 81/81: [0x55d000(0x1000) @ 0 fe:00 104 385]: r-xp /bin/app
//	PERF_RECORD_MMAP2 81/81: [0x55d000(0x1000) @ 0x1000 <9f0c…>]: r-xp /bin/app
//	PERF_RECORD_MMAP 81/81: [0x400000(0x1000) @ 0]: x /bin/app
//	PERF_RECORD_FORK(82:82):(81:81)
//	PERF_RECORD_COMM exec: app:82/82
const (
	mapPattern  = `^MMAP2? (-?\d+)/-?\d+: \[(\w+)\((\w+)\) @ (\w+)(?: <([0-9a-f]*)>)?[^\]]*\]: (?:([-rwxps]{4}|[rx]) )?(.*)$`
	forkPattern = `^FORK\((\d+):\d+\):\((\d+):\d+\)`
	execPattern = `^COMM exec: .*:(\d+)/\d+$`
)

type patterns struct{ mapping, fork, exec *regexp.Regexp }

func compilePatterns() patterns {
	return patterns{
		mapping: regexp.MustCompile(mapPattern),
		fork:    regexp.MustCompile(forkPattern),
		exec:    regexp.MustCompile(execPattern),
	}
}

// readEvent reads a line that is no sample.
func (r *reader) readEvent(line string) error {
	_, event, _ := strings.Cut(line, "PERF_RECORD_")
	if strings.HasPrefix(event, "MMAP") {
		return r.readMapping(event)
	}
	if match := r.patterns.fork.FindStringSubmatch(event); match != nil {
		if space, ok := r.spaces[number(match[2])]; ok {
			r.spaces[number(match[1])] = space
		}
	} else if match := r.patterns.exec.FindStringSubmatch(event); match != nil {
		r.spaces[number(match[1])] = nil
	}
	return nil
}

func (r *reader) readMapping(event string) error {
	match := r.patterns.mapping.FindStringSubmatch(event)
	if match == nil {
		return r.lines.Fail(fault.ErrMalformed, "%s is no map", fault.Quote(event))
	}
	if protection := match[6]; protection != "" && !strings.Contains(protection, "x") {
		return nil
	}
	buildID, _ := hex.DecodeString(match[5]) // half a byte matches nothing
	m := recording.Mapping{Start: number(match[2]), Offset: number(match[4]), File: r.files.Intern(match[7], buildID)}
	m.End = m.Start + number(match[3])

	process := number(match[1])
	for _, other := range r.shared.Overlapping(m) {
		if other.File.Path != m.File.Path || other.FileOffset(m.Start) != m.Offset {
			if own := r.spaces[process].Find(other.Start); own == nil || *own != other {
				r.disputed = r.disputed.Set(m)
			}
		}
	}
	r.spaces[process] = r.spaces[process].With(m)
	r.shared = r.shared.Set(m)
	return nil
}

// number returns 0 for anything but a decimal or 0x number.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 0, 64)
	return n
}
