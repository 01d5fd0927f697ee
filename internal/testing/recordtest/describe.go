package recordtest

import (
	"fmt"
	"strings"

	"github.com/pgokit/pgokit/internal/codec/recording"
)

// Describe formats a sample as "FILE#ID+OFFSET" or "?+ADDRESS", followed by whatever else it has.
func Describe(s *recording.Sample) string {
	var text strings.Builder
	if s.Kernel {
		text.WriteString("kernel ")
	}
	if m := s.Space.Find(s.IP); m != nil {
		fmt.Fprintf(&text, "%s#%x+%x", m.File.Path, m.File.BuildID, m.FileOffset(s.IP))
	} else {
		fmt.Fprintf(&text, "?+%x", s.IP)
	}
	if s.Count != 1 {
		fmt.Fprintf(&text, " times %d", s.Count)
	}
	if s.Period.Length != 0 {
		fmt.Fprintf(&text, " every %d %s", s.Period.Length, s.Period.Unit)
	}
	if len(s.Callers) > 0 {
		fmt.Fprintf(&text, " callers %x", s.Callers)
	}
	if len(s.Branches) > 0 {
		fmt.Fprintf(&text, " branches %x", s.Branches)
	}
	for number, value := range s.Registers.Values {
		if s.Registers.Present>>number&1 != 0 {
			fmt.Fprintf(&text, " r%d=%x", number, value)
		}
	}
	return text.String()
}
