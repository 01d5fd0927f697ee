package profile_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/profile"
)

func ExampleDiscriminatorEncoding() {
	// The second block on a line, in a loop that was unrolled four times.
	d, _ := profile.PrefixDiscriminators.Encode(profile.DiscriminatorParts{Base: 1, Duplication: 4})
	fmt.Printf("%d is %+v\n", d, profile.PrefixDiscriminators.Decode(d))
	// Output: 1026 is {Base:1 Duplication:4 Copy:0}
}

func TestDecodeDiscriminator(t *testing.T) {
	type parts = profile.DiscriminatorParts
	for d, want := range map[uint32]parts{
		0:           {},
		2:           {Base: 1},
		3:           {},
		7:           {},
		9:           {Duplication: 2},
		11:          {Copy: 1},
		66:          {Base: 1},
		322:         {Base: 65},
		770:         {Base: 1, Duplication: 3},
		0x3ffe:      {Base: 4095},
		455082015:   {},        // a probe that carries base 0
		455213087:   {Base: 2}, // and base 2
		0x0b20_001f: {Base: 3}, // and none, so its ID stands in
	} {
		if got := profile.PrefixDiscriminators.Decode(d); got != want {
			t.Errorf("Decode(%d) = %+v, want %+v", d, got, want)
		}
	}
	for d, want := range map[uint32]uint32{1: 1, 15: 15, 255: 255, 0x4102: 2} {
		if got := profile.FlowSensitiveDiscriminators.Decode(d); got != (parts{Base: want}) {
			t.Errorf("flow-sensitive Decode(%d) = %+v, want base %d", d, got, want)
		}
	}
}

func TestDiscriminatorsFitExactlyWhenTheirBitsDo(t *testing.T) {
	part := rapid.OneOf(rapid.Just[uint32](0), rapid.Uint32Max(40), rapid.Uint32Max(4200), rapid.Uint32())
	size := func(part uint32) int {
		switch {
		case part == 0:
			return 1
		case part < 32:
			return 7
		}
		return 14
	}
	rapid.Check(t, func(t *rapid.T) {
		p := profile.DiscriminatorParts{
			Base:        part.Draw(t, "base"),
			Duplication: part.Draw(t, "duplication"),
			Copy:        part.Draw(t, "copy"),
		}
		inRange := max(p.Base, p.Duplication, p.Copy) < 4096
		d, ok := profile.PrefixDiscriminators.Encode(p)
		switch {
		case ok && (!inRange || profile.PrefixDiscriminators.Decode(d) != p):
			t.Fatalf("%+v was encoded as %#x", p, d)
		case !ok && inRange && size(p.Base)+size(p.Duplication)+size(p.Copy) <= 32:
			t.Fatalf("%+v was refused", p)
		}
		d, ok = profile.FlowSensitiveDiscriminators.Encode(p)
		if fits := p == (profile.DiscriminatorParts{Base: p.Base % 256}); ok != fits || ok && d != p.Base {
			t.Fatalf("flow-sensitive %+v gave %d, %v", p, d, ok)
		}
	})
}

func TestCallProbe(t *testing.T) {
	for d, want := range map[uint32]profile.CallProbe{
		455082015:   {ID: 3, Percent: 100, HasBase: true},
		0x1597_ffff: {ID: 8191, Indirect: true, Percent: 50, Base: 7, HasBase: true},
		0x0b27_ffff: {ID: 65535, Percent: 100},
	} {
		if got, ok := profile.DecodeCallProbe(d); !ok || got != want {
			t.Errorf("DecodeCallProbe(%#x) = %+v, %v, want %+v", d, got, ok, want)
		}
		if got, ok := want.Encode(); !ok || got != d {
			t.Errorf("%+v.Encode() = %#x, %v, want %#x", want, got, ok, d)
		}
	}
	for _, d := range []uint32{0, 2, 7, 11} {
		if _, ok := profile.DecodeCallProbe(d); ok {
			t.Errorf("%d was taken for a probe", d)
		}
	}
	for _, p := range []profile.CallProbe{
		{ID: 8192, HasBase: true}, {Base: 8, HasBase: true}, {Base: 1}, {Percent: 101},
	} {
		if _, ok := p.Encode(); ok {
			t.Errorf("%+v was encoded", p)
		}
	}
}
