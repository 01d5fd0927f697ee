package serialize

// instrModel is not implemented yet.
type instrModel struct{ model }
