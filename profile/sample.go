package profile

// Sample is not implemented yet.
type Sample struct{}

// Kind returns [KindSample].
func (*Sample) Kind() Kind { return KindSample }

func (*Sample) newMerger() merger { return nil }
