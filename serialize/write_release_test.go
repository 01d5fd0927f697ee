package serialize_test

import (
	"errors"
	"io"
	"testing"

	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/serialize"
)

func TestCallGraphIsNotWrittenForLLVM(t *testing.T) {
	err := serialize.Write(io.Discard, new(profile.CallGraph), &serialize.WriteOptions{LLVM: 22})
	if !errors.Is(err, serialize.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
