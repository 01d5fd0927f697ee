package cli

import (
	"context"
	"errors"
	"flag"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

// Stdio is the path that stands for standard input, or for standard output.
const Stdio = "-"

// An Opener parses the arguments of one command, and opens its inputs.
type Opener struct {
	// MaxSize is the value of --max-size, or 0 for the library's default.
	MaxSize int64

	flags      *flag.FlagSet
	stdin      io.Reader
	stdinTaken atomic.Bool
	lists      []pendingList
}

// NewOpener declares --max-size among a command's flags.
func NewOpener(flags *flag.FlagSet, stdin io.Reader) *Opener {
	o := &Opener{flags: flags, stdin: stdin}
	const usage = "refuse an input over this `size` after inflating, such as 500M (default 4G)"
	flags.Func("max-size", usage, func(text string) (err error) {
		o.MaxSize, err = parseSize(text)
		return err
	})
	return o
}

// parseSize reads a number of bytes, or of K, M, G or T, which are powers of 1,024.
func parseSize(text string) (int64, error) {
	digits := strings.TrimRight(text, "KMGTBkmgtbi")
	unit := strings.ToUpper(text[len(digits):])
	shift, known := map[string]int{
		"": 0, "B": 0,
		"K": 10, "KB": 10, "KIB": 10,
		"M": 20, "MB": 20, "MIB": 20,
		"G": 30, "GB": 30, "GIB": 30,
		"T": 40, "TB": 40, "TIB": 40,
	}[unit]
	n, err := strconv.ParseInt(digits, 10, 64)
	if !known || err != nil || n <= 0 || n > math.MaxInt64>>shift {
		return 0, errors.New("expected a size above zero, such as 65536, 500M or 8G")
	}
	return n << shift, nil
}

// Parse parses flags wherever they stand, up to a "--", and returns the other
// arguments. The files of [Opener.Lines] are left for [Opener.ReadLists].
func (o *Opener) Parse(args []string) (operands []string, err error) {
	for len(args) > 0 {
		if err := o.flags.Parse(args); err != nil {
			return nil, err
		}
		rest := o.flags.Args()
		parsed := args[:len(args)-len(rest)]
		flagsEnded := len(parsed) > 0 && parsed[len(parsed)-1] == "--"
		if flagsEnded || len(rest) == 0 {
			return append(operands, rest...), nil
		}
		operands = append(operands, rest[0])
		args = rest[1:]
	}
	return operands, nil
}

// Open opens a file, or standard input for "-", which can be had only once. It
// is safe for concurrent use, and fits [serialize.MergeOptions.Open]. The result
// is an *os.File wherever there is one.
func (o *Opener) Open(path string) (io.ReadCloser, error) {
	if path != Stdio {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		return f, nil
	}
	if o.stdinTaken.Swap(true) {
		return nil, errStdinTwice
	}
	if f, ok := o.stdin.(*os.File); ok {
		return f, nil
	}
	return io.NopCloser(o.stdin), nil
}

var errStdinTwice = errors.New("only one input can be standard input")

// ReadOptions returns the options for reading a path, with its losses going to the log.
func (o *Opener) ReadOptions(path string, losses *LossLog) *serialize.ReadOptions {
	return &serialize.ReadOptions{Name: path, MaxSize: o.MaxSize, OnLoss: losses.Add}
}

// Read is [serialize.ReadFile] for the path in opts.Name, which may be "-".
// The options come from [Opener.ReadOptions].
func Read[P profile.Profile](ctx context.Context, o *Opener, opts *serialize.ReadOptions) (P, error) {
	if opts.Name != Stdio {
		return serialize.ReadFile[P](ctx, opts.Name, opts)
	}
	var none P
	r, err := o.Open(Stdio)
	if err != nil {
		return none, err
	}
	var p profile.Profile
	switch any(none).(type) {
	case *profile.Sample:
		p, err = serialize.ReadSample(r, opts)
	case *profile.Instr:
		p, err = serialize.ReadInstr(r, opts)
	case *profile.CallGraph:
		p, err = serialize.ReadCallGraph(r, opts)
	default:
		p, err = serialize.Read(r, opts)
	}
	if err != nil {
		return none, err
	}
	return p.(P), nil
}
