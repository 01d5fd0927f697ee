package debuginfo

import (
	"debug/dwarf"

	"github.com/pgokit/pgokit/internal/machine/elffile"
)

// StartLines returns the first line of each function by its name, inlined or not.
func (x *Index) StartLines() (lines map[string]uint32, err error) {
	defer elffile.Recover(&err)
	lines = map[string]uint32{}
	for r := x.data.Reader(); ; {
		entry, err := r.Next()
		if err != nil {
			return nil, damaged(err)
		}
		if entry == nil {
			return lines, nil
		}
		if name, ok := entry.Val(dwarf.AttrName).(string); ok && entry.Tag == dwarf.TagSubprogram {
			lines[name] = number(entry, dwarf.AttrDeclLine)
		}
		if entry.Tag != dwarf.TagCompileUnit {
			r.SkipChildren()
		}
	}
}
