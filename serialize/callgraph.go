package serialize

// callGraphModel is not implemented yet.
type callGraphModel struct{ model }
