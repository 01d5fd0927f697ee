package instrtext

import (
	"slices"
	"strings"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/fault"
	"github.com/pgokit/pgokit/internal/model/instr"
)

// checkNames refuses a profile with a name that would read back as something else.
// The format has no escapes.
func (e *encoder) checkNames() error {
	p := e.p
	for _, trace := range p.Traces {
		for _, guid := range trace.Functions {
			if err := checkName("traced function", p.Symbol(guid), traceProblem); err != nil {
				return err
			}
		}
	}
	for i := range p.Records {
		problemOf := func(string) string { return e.recordProblem(i) }
		if err := checkName("function", p.Records[i].Function, problemOf); err != nil {
			return err
		}
		for _, guid := range p.Records[i].Targets {
			if err := checkName("target", p.Symbol(guid), targetProblem); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkName asks problemOf only about a name that could be a line.
func checkName(role string, ref funcref.Ref, problemOf func(name string) string) error {
	name, named := ref.Name()
	if !named {
		return nil
	}
	problem := lineProblem(name)
	if problem == "" {
		problem = problemOf(name)
	}
	if problem == "" {
		return nil
	}
	return fault.Refuse("the name of %s %s %s", role, fault.Quote(name), problem)
}

func lineProblem(name string) string {
	data := strings.TrimLeft(name, blanks)
	switch {
	case data == "":
		return "is blank"
	case data[0] == '#':
		return "would start a comment"
	case strings.Contains(name, "\n") || strings.Contains(name, "\r") || strings.Contains(name, "\x00"):
		return "holds a line break or a NUL byte"
	}
	return ""
}

func endsInBlank(name string) bool { return strings.IndexByte(blanks, name[len(name)-1]) >= 0 }

func (e *encoder) recordProblem(i int) string {
	name := e.p.Records[i].Name()
	switch {
	case endsInBlank(name):
		return "ends in white space"
	case i == 0 && name[0] == ':':
		return "would be read as a directive"
	case i == 0:
		return ""
	case name[0] <= '9' && kindsOf(&e.p.Records[i-1]) == 0 && isKindCount([]byte(name)):
		return "would be read as the number of value kinds"
	case !e.readsBitmaps() && e.needsEmptyBitmap(i-1):
		if _, isSize := bitmapSize([]byte(name)); isSize {
			return "would be read as the size of a bitmap"
		}
	}
	return ""
}

func targetProblem(name string) string {
	if name == unknownTarget {
		return "stands for an unknown target"
	}
	return ""
}

func traceProblem(name string) string {
	if strings.Contains(name, ",") || strings.Trim(name, blanks) != name {
		return "holds a comma, or starts or ends in white space"
	}
	return ""
}

// looksLikeBitmap reports whether LLVM or this package could take a name for the size of a bitmap.
func looksLikeBitmap(name string) bool { return strings.HasPrefix(strings.TrimLeft(name, blanks), "$") }

// hidesFormat reports whether a file that starts with these records could be
// taken for another format, or for binary data.
func hidesFormat(records []instr.Record) bool {
	const (
		asciiBytes      = 8  // LLVM wants that many at the start of text
		detectedRecords = 16 // detection looks at no more than 512 bytes, and a record takes over 32
	)
	if len(records) == 0 {
		return false
	}
	first := records[0].Name()
	if strings.HasPrefix(strings.TrimSpace(first), "GO PREPROFILE ") {
		return true
	}
	if strings.ContainsFunc(first[:min(len(first), asciiBytes)], func(c rune) bool { return c > '~' }) {
		return true
	}
	return slices.ContainsFunc(records[:min(len(records), detectedRecords)], func(r instr.Record) bool {
		return strings.ContainsFunc(r.Name(), func(c rune) bool { return c < ' ' })
	})
}
