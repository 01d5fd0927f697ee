package llvmir

import (
	"math"

	"github.com/pgokit/pgokit/internal/irtoken"
	"github.com/pgokit/pgokit/profile"
)

// probeChecksums returns the checksum of each function's pseudo-probes, by name. A
// descriptor is !{i64 guid, i64 checksum, !"name"}, and any other node is passed over.
func (m *Module) probeChecksums() map[string]uint64 {
	checksums := map[string]uint64{}
	if m.probeList == 0 {
		return checksums
	}
	list := irtoken.At(m.text, m.probeList)
	for ; list.Kind != irtoken.EOF && !list.Is("}"); list.Next() {
		number, ok := irtoken.Number(list.Text())
		if !ok {
			continue
		}
		node := m.metadata.nodes[m.metadata.find(number)]
		if node.kind != tupleNode {
			continue
		}
		s := irtoken.At(m.text, node.start)
		s.Expect("!")
		s.Expect("{")
		s.Expect("i64")
		s.Next()
		s.Expect(",")
		s.Expect("i64")
		checksum, ok := constant(s.Text())
		s.Next()
		s.Expect(",")
		s.Expect("!")
		if ok && s.Kind == irtoken.String {
			checksums[irtoken.Unquote(s.Text())] = uint64(checksum)
		}
	}
	return checksums
}

// blockProbe returns the location of a call of llvm.pseudoprobe, whose second
// argument is the ID.
func blockProbe(in Instruction, f Frame) (profile.Location, bool) {
	id, ok := constant(in.operands().value(1))
	if !ok || id < 0 || id > math.MaxUint16 {
		return profile.Location{}, false
	}
	return profile.Location{Offset: uint16(id), Discriminator: f.Discriminator}, true
}

// callProbe returns the location of a call, whose discriminator holds its probe.
func callProbe(f Frame) (profile.Location, bool) {
	probe, ok := profile.DecodeCallProbe(f.Discriminator)
	return profile.Location{Offset: probe.ID}, ok
}
