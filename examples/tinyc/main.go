// Tinyc compiles a very small language to LLVM IR, with profile-guided optimization.
// It shows what a compiler has to do for that, in pgo.go and in optimize below.
//
// Usage:
//
//	tinyc [-generate | -use PROFILE] FILE > OUT.ll
//
// The language is a part of Go: functions whose values are ints, bools and other
// functions; "=", ":=", "if", "for" and "return"; the binary operators but for shifts,
// "&^", "&&" and "||"; and println of one int. Division by zero ends the program, with
// the status 2.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/examples/internal/cli"
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/annotate"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
)

func main() {
	cli.Main(func(context.Context) int { return run(os.Args[1:], os.Stdout, os.Stderr) })
}

func run(args []string, stdout, stderr io.Writer) int {
	commands := []cli.Command{{Arguments: "[-generate | -use PROFILE] FILE > OUT.ll", Run: runCompiler}}
	program := cli.Program{Name: "tinyc", Commands: commands, MisuseStatus: 2, FailureStatus: 1}
	return program.Run(context.Background(), args, os.Stdin, stdout, stderr)
}

func runCompiler(_ context.Context, call *cli.Call) error {
	b := build{opener: call.Opener, warnings: call.Stderr}
	call.BoolVar(&b.generate, "generate", false, "count what the program does, with LLVM's runtime")
	call.StringVar(&b.use, "use", "", "optimize by this `profile`")
	files, err := call.Operands()
	if err != nil {
		return err
	}
	if len(files) != 1 || b.generate && b.use != "" {
		return cli.MisuseError("want one file, and at most one of -generate and -use")
	}
	return b.run(files[0], call.Stdout)
}

// A build is one run of the compiler.
type build struct {
	opener   *cli.Opener
	generate bool
	use      string
	warnings io.Writer
}

func (b *build) run(path string, out io.Writer) error {
	source, err := b.opener.ReadText(path)
	if err != nil {
		return err
	}
	program, err := compile(cli.Printable(path), []byte(source))
	if err != nil {
		return err
	}
	var summary branchweight.Node
	switch {
	case b.generate:
		for _, f := range program {
			err = errors.Join(err, f.instrument())
		}
	case b.use != "":
		summary, err = b.optimize(program)
	}
	if err != nil {
		return err
	}
	ir := emit(program, summary)
	if err := check(ir); err != nil {
		return err
	}
	_, err = out.Write(ir)
	return err
}

// optimize applies the profile to the program, and returns the module's summary flag.
func (b *build) optimize(program []*function) (branchweight.Node, error) {
	// For a whole program, loading the file is faster than looking up each function in it.
	file, err := os.Open(b.use)
	if err != nil {
		return branchweight.Node{}, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	counts, err := serialize.ReadInstr(file, &serialize.ReadOptions{Name: b.use, MaxSize: b.opener.MaxSize})
	if err != nil {
		return branchweight.Node{}, err
	}
	summary := counts.Summary()

	byGUID := map[funcref.GUID]*function{}
	for _, f := range program {
		byGUID[funcref.Name(f.name).GUID()] = f
	}
	for _, f := range program {
		adjusted, err := f.annotate(counts)
		switch {
		case errors.Is(err, funcref.ErrNotFound), errors.Is(err, profile.ErrHashMismatch):
			fmt.Fprintf(b.warnings, "tinyc: warning: %s is new or changed, and gets no weights\n", f.name)
		case err != nil:
			return branchweight.Node{}, err
		case adjusted:
			fmt.Fprintf(b.warnings, "tinyc: warning: the counters of %s do not add up, and were adjusted\n", f.name)
		}
		f.promoteCalls(byGUID, summary.HotThreshold())
	}
	return annotate.SummaryNode(annotate.InstrProf, summary), nil
}

// check reads the output back, and verifies its profile metadata.
func check(ir []byte) error {
	module, err := llvmir.Read(bytes.NewReader(ir), nil)
	if err != nil {
		return err
	}
	if findings := module.Verify(nil); len(findings) > 0 {
		return fmt.Errorf("the output does not verify: %v", findings)
	}
	return nil
}
