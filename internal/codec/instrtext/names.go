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
func checkNames(p *instr.Profile) error {
	var err error
	check := func(role string, ref funcref.Ref, problemOf func(name string) string) {
		name, named := ref.Name()
		if !named || err != nil {
			return
		}
		problem := lineProblem(name)
		if problem == "" {
			problem = problemOf(name)
		}
		if problem != "" {
			err = fault.Refuse("the name of %s %s %s", role, fault.Quote(name), problem)
		}
	}
	for _, trace := range p.Traces {
		for _, guid := range trace.Functions {
			check("traced function", p.Symbol(guid), traceProblem)
		}
	}
	for i := range p.Records {
		check("function", p.Records[i].Function, func(name string) string { return recordProblem(name, p.Records[:i]) })
		for _, guid := range p.Records[i].Targets {
			check("target", p.Symbol(guid), targetProblem)
		}
	}
	return err
}

func lineProblem(name string) string {
	switch data := strings.TrimLeft(name, blanks); {
	case data == "":
		return "is blank"
	case data[0] == '#':
		return "would start a comment"
	case strings.IndexByte(name, '\n') >= 0 || strings.IndexByte(name, '\r') >= 0 || strings.IndexByte(name, 0) >= 0:
		return "holds a line break or a NUL byte"
	}
	return ""
}

func recordProblem(name string, before []instr.Record) string {
	switch {
	case strings.IndexByte(blanks, name[len(name)-1]) >= 0:
		return "ends in white space"
	case len(before) == 0 && name[0] == ':':
		return "would be read as a directive"
	case len(before) > 0 && name[0] <= '9' && kindsOf(&before[len(before)-1]) == 0 && isKindCount([]byte(name)):
		return "would be read as the number of value kinds"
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
	if len(records) == 0 {
		return false
	}
	first := nameOf(&records[0])
	// Detection looks at no more than 512 bytes, and a record takes over 32.
	return strings.HasPrefix(strings.TrimSpace(first), "GO PREPROFILE ") ||
		strings.ContainsFunc(first[:min(len(first), 8)], func(c rune) bool { return c > '~' }) ||
		slices.ContainsFunc(records[:min(len(records), 16)], func(r instr.Record) bool {
			return strings.ContainsFunc(nameOf(&r), func(c rune) bool { return c < ' ' })
		})
}
