package samples

// SetOriginal marks h as a repair of another profile. It must come before h is shared.
func (h *Handle) SetOriginal(original *Handle) { h.original = original.Original() }
