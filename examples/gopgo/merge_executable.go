package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/pgokit/pgokit/profile/native"
	"github.com/pgokit/pgokit/serialize"
)

// readThrough makes a merge take each input's edges from the executable that it profiled.
func readThrough(ctx context.Context, executable *native.Executable, opts *serialize.MergeOptions) {
	open := opts.Open
	read := opts.Read
	onLoss := opts.OnLoss
	var busy sync.Mutex // an Executable is for one goroutine at a time
	opts.Open = func(path string) (io.ReadCloser, error) {
		busy.Lock()
		defer busy.Unlock()
		input, err := open(path)
		if err != nil {
			return nil, err
		}
		defer input.Close() //nolint:errcheck // only read
		g, err := executable.CallGraph(ctx, input, &native.CallGraphOptions{
			Name:       path,
			MaxSize:    read.MaxSize,
			SampleType: read.SampleType,
			KeepLabels: read.KeepLabels,
			DropLabels: read.DropLabels,
			OnLoss:     onLoss,
		})
		var edges bytes.Buffer
		if err == nil {
			err = serialize.Write(&edges, g, nil)
		}
		if err != nil && !errors.Is(err, serialize.ErrEmpty) {
			return nil, err
		}
		return io.NopCloser(&edges), nil
	}
	// Samples have been chosen by then, and edges have neither labels nor that type.
	opts.Read = serialize.ReadOptions{MaxSize: read.MaxSize}
}
