package codectest

import (
	"bytes"
	"io"
	"runtime"
	"sync"
	"testing"

	"github.com/pgokit/pgokit/serialize"
)

// A recorder notes whether a check failed.
type recorder struct{ failed bool }

func (*recorder) Helper() {}

func (r *recorder) Fatalf(string, ...any) {
	r.failed = true
	runtime.Goexit()
}

func fails(check func(T)) bool {
	var r recorder
	var wg sync.WaitGroup
	wg.Go(func() { check(&r) })
	wg.Wait()
	return r.failed
}

func TestChecksCanPassAndFail(t *testing.T) {
	read := func(data []byte) error {
		_, err := serialize.ReadSample(bytes.NewReader(data), nil)
		return err
	}
	sample, instr := Sample(t, "f:1:1\n"), Instr(t, Lines("f/1/1/5"))
	var sink []byte
	for name, pair := range map[string][2]func(T){
		"Equal":      {func(t T) { Equal(t, sample, Sample(t, SampleText(t, sample))) }, func(t T) { Equal(t, sample, Sample(t, "f:2:1\n")) }},
		"Sample":     {func(t T) { Sample(t, AsSaved("f:1:1\n")["UTF-16BE"]) }, func(t T) { Sample(t, "f:1\n") }},
		"InstrLines": {func(t T) { InstrLines(t, instr, "f/1/1/5") }, func(t T) { InstrLines(t, instr, "f/1/1/6") }},
		"Mention":    {func(t T) { Losses{{Detail: "a b"}}.Mention(t, "b") }, func(t T) { Losses{{Detail: "a"}}.Mention(t, "b") }},
		"Rejected":   {func(t T) { Rejected(t, read(nil), serialize.ErrEmpty, "") }, func(t T) { Rejected(t, serialize.ErrEmpty, serialize.ErrEmpty, "") }},
		"Damage, errors": {
			func(t T) { Damage(t, []byte("f:1:1"), read) },
			func(t T) { Damage(t, []byte("f"), func([]byte) error { return io.EOF }) },
		},
		"Damage, memory": {
			func(t T) { Damage(t, []byte("f"), func([]byte) error { return nil }) },
			func(t T) {
				Damage(t, []byte("f"), func([]byte) error { sink = make([]byte, 9<<20+len(sink)); return nil })
			},
		},
		"Rewrite": {
			func(t T) { Rewrite(t, []byte("[f]:1:1"), serialize.SampleText, serialize.SampleBinary) },
			func(t T) { Rewrite(t, []byte("f:1:1"), serialize.InstrText) },
		},
		"MergeInstr": {
			func(t T) {
				merged, _, _ := MergeInstr(t, Lines(RichInstr), Lines(RichInstr))
				RewriteInstr(t, Write(t, merged, nil))
			},
			func(t T) { Instr(t, "f:1:1\n") },
		},
	} {
		if fails(pair[0]) || !fails(pair[1]) {
			t.Errorf("%s does not tell right from wrong", name)
		}
	}
}
