package samples

// NewArena returns the two operations of an arena, for a benchmark on real profiles.
func NewArena() (clone func([]Entry) []Entry, reset func()) {
	a := new(arena)
	return a.clone, a.reset
}
