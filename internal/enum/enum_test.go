package enum

import "testing"

func TestNames(t *testing.T) {
	names := Names[uint8]{"Side", []string{"", "left", "right"}}
	for value, want := range []string{"Side(0)", "left", "right", "Side(3)"} {
		text, err := names.Marshal(uint8(value))
		back := uint8(9)
		if err == nil {
			err = names.Unmarshal(text, &back)
		}
		if got := names.String(uint8(value)); got != want || (err == nil && int(back) == value) != (value < 3) {
			t.Errorf("%d is %s, and comes back as %d, %v", value, got, back, err)
		}
	}
	if err := names.Unmarshal([]byte("up"), new(uint8)); err == nil {
		t.Error("an unknown name was accepted")
	}
}
