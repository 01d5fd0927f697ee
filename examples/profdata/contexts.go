package main

import (
	"fmt"
	"iter"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// A binary profile stores each name once, so a small one can have contexts that
// take gigabytes to spell. The commands that spell them hold them to the default
// limits of a text profile: that of a line for each, and that of an input for all.
const (
	maxContextBytes          = 16 << 20
	maxAllContextBytes int64 = 4 << 30
)

// checkContexts refuses records whose contexts are too long to print or to match.
func checkContexts(records iter.Seq[profile.SampleRecord]) error {
	var all int64
	for r := range records {
		context := r.Context()
		if context == nil {
			return nil // then no record has one
		}
		var size int64
		for _, frame := range context {
			name, _ := frame.Function.Name()
			size += int64(len(name))
		}
		all += size
		switch {
		case size > maxContextBytes:
			return fmt.Errorf("%w: a context has %d bytes of names, and at most %d are spelled out; %s",
				serialize.ErrLimit, size, maxContextBytes, shorterContextsAdvice)
		case all > maxAllContextBytes:
			return fmt.Errorf("%w: the contexts have more than the %d bytes of names that are spelled out; %s",
				serialize.ErrLimit, maxAllContextBytes, shorterContextsAdvice)
		}
	}
	return nil
}

const shorterContextsAdvice = "merge --use-md5 shortens the names"

// readSample reads the whole input as a sample profile whose contexts can be printed.
func (in *input) readSample() (*profile.Sample, error) {
	s, err := serialize.ReadSample(in.content, in.opts)
	if err != nil {
		return nil, err
	}
	if err := checkContexts(s.Records()); err != nil {
		return nil, fmt.Errorf("%s: %w", in.opts.Name, err)
	}
	return s, nil
}
