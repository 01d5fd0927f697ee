package serialize

// sampleModel is not implemented yet.
type sampleModel struct{ model }
