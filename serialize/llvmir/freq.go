package llvmir

// Weights returns the branch weights of each block, as the Frequencies method of
// [Function.Graph] takes them. A block has nil unless its terminator has one
// weight for each slot.
func (f *Function) Weights() [][]uint32 {
	all := make([][]uint32, len(f.blocks))
	for b, block := range f.Blocks() {
		if weights, ok := block.Terminator().Prof().Weights(); ok && len(weights) == f.graph.NumSlots(b) {
			all[b] = weights
		}
	}
	return all
}
