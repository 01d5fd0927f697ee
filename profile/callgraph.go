package profile

// CallGraph is not implemented yet.
type CallGraph struct{}

// Kind returns [KindCallGraph].
func (*CallGraph) Kind() Kind { return KindCallGraph }

func (*CallGraph) newMerger() merger { return nil }
