package llvmir_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/serialize/llvmir"
)

func TestWhatCannotBeIRIsRefusedAtOnce(t *testing.T) {
	const size = 1 << 20
	for _, unit := range []string{"\x00", "y\n", "y", "f:1:1\n", "\x7fELF\x02\x01\x00", "; comment\n{\"json\": 1}\n"} {
		r := strings.NewReader(strings.Repeat(unit, size/len(unit)))
		if _, err := llvmir.Read(r, nil); !errors.Is(err, llvmir.ErrUnknownFormat) || r.Len() < size*9/10 {
			t.Errorf("%q: got %v, with %d bytes unread", unit, err, r.Len())
		}
	}
}

// The head that is checked first may end anywhere in a module's first tokens.
func TestAModuleMayStartLate(t *testing.T) {
	const head = 16 << 10
	long := strings.Repeat("n", head)
	modules := []string{"$" + long + " = comdat any\n", "@" + long + " = global i8 0\n", "/* " + long + " */ !0 = !{}\n"}
	for _, start := range []string{"target triple = \"x\"\n", "!10 = !{}\n", "@\"a b\" = global i8 0\n", "/* c */ !a = !{}\n"} {
		for padding := head - len(start); padding <= head; padding++ {
			modules = append(modules, strings.Repeat(" ", padding)+start)
		}
	}
	for _, text := range modules {
		if _, err := llvmir.Read(strings.NewReader(text), nil); err != nil {
			t.Errorf("%d bytes that end in %q: %v", len(text), text[len(text)-20:], err)
		}
	}
}
