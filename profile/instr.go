package profile

// Instr is not implemented yet.
type Instr struct{}

// Kind returns [KindInstr].
func (*Instr) Kind() Kind { return KindInstr }

func (*Instr) newMerger() merger { return nil }
