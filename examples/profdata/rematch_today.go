package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/profile/rematch"
	"github.com/pgokit/pgokit/serialize"
)

// fromExecutable returns what read finds in the executable at a path.
func fromExecutable[T any](path string, read func(*native.Executable) (T, error)) (T, error) {
	executable, err := native.Open(path, nil)
	if err != nil {
		var none T
		return none, err
	}
	defer executable.Close() //nolint:errcheck // only read
	return read(executable)
}

// todaysRecords returns the functions of all of today's files, as one profile.
func (job *rematchJob) todaysRecords(ctx context.Context) (*profile.Instr, error) {
	var inputs []profile.Input[*profile.Instr]
	for _, path := range job.today {
		records, err := job.recordsOf(ctx, path)
		if err != nil {
			return nil, err
		}
		if len(job.today) == 1 {
			return records, nil
		}
		inputs = append(inputs, profile.Input[*profile.Instr]{Name: path, Profile: records})
	}
	return profile.Merge(ctx, inputs, nil)
}

func (job *rematchJob) recordsOf(ctx context.Context, path string) (*profile.Instr, error) {
	// Only its names and shapes are used, so what reading it loses does not matter.
	opts := &serialize.ReadOptions{Name: path, MaxSize: job.opener.MaxSize, DropMemProf: true}
	records, profileErr := cli.Read[*profile.Instr](ctx, job.opener, opts)
	// The profile is tried first, since it may come from a pipe, and an executable may not.
	if info, err := os.Stat(path); profileErr == nil || err != nil || !info.Mode().IsRegular() {
		return records, profileErr
	}
	records, err := fromExecutable(path, func(e *native.Executable) (*profile.Instr, error) { return e.Instr(ctx) })
	if errors.Is(err, serialize.ErrUnknownFormat) {
		return nil, fmt.Errorf("%s is not an ELF executable, and cannot be read as a profile: %w",
			cli.Printable(path), profileErr)
	}
	return records, err
}

// todaysProgram describes all of today's executables together.
func (job *rematchJob) todaysProgram(ctx context.Context, old *profile.Sample) (*rematch.Program, error) {
	whole := new(rematch.Program)
	var parts []*rematch.Program
	for _, path := range job.today {
		part, err := fromExecutable(path, func(e *native.Executable) (*rematch.Program, error) {
			return e.Describe(ctx, old)
		})
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
		whole.Functions = append(whole.Functions, part.Functions...)
		whole.Implicit = part.Implicit
	}
	whole.Covers = func(function funcref.Ref) bool {
		for _, part := range parts {
			if !part.Covers(function) {
				return false
			}
		}
		return true
	}
	return whole, nil
}
