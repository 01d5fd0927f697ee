package debuginfo

import (
	"debug/dwarf"
	"strings"
)

// GCC records no start line for the functions that it makes itself, such as lambdas
// and the bodies of OpenMP regions, though it looks their counts up by one.

func isLambda(entry *dwarf.Entry) bool {
	name, _ := entry.Val(dwarf.AttrName).(string)
	return strings.HasPrefix(name, "operator()") && entry.Val(dwarf.AttrArtificial) != nil
}

func (x *Index) noteLineless(origin *Origin) *Origin {
	if origin.StartLine == 0 {
		x.lineless = append(x.lineless, origin)
	}
	return origin
}

// supplyStartLines gives a lambda the line of its closure type, and any other
// function of GCC's that of its first instruction.
func (x *Index) supplyStartLines(u *Unit) {
	for _, origin := range x.lineless {
		origin.StartLine = x.lambdaLines[origin.declaration]
	}
	x.lineless = nil
	for _, f := range u.functions {
		if u.GCC != 0 && f.StartLine == 0 {
			f.StartLine = u.firstLine(f.Ranges[0].Start)
		}
	}
}
