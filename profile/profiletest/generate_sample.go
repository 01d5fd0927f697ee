package profiletest

import (
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/profile"
)

// Samples draws sample profiles.
func Samples(opts *Options) *rapid.Generator[*profile.Sample] {
	return generator(opts, func(d drawer) (*profile.Sample, error) {
		var b profile.SampleBuilder
		for range d.upTo(5, "functions") {
			if !d.Contexts {
				d.fillSample(b.AddFunction(d.ref(), d.count(), d.count()), 3)
				continue
			}
			context := make([]profile.Frame, 1+d.upTo(2, "callers"))
			for i := range context {
				context[i] = profile.Frame{Function: d.ref(), Location: d.location()}
			}
			d.fillSample(b.AddContext(context, d.count(), d.count()), 0)
		}
		optional := []profile.SampleFlags{profile.SampleFlowSensitive, profile.SamplePreInlined, profile.SamplePartial}
		for _, flag := range optional {
			if d.extra("flag") {
				b.AddFlags(flag)
			}
		}
		for d.extra("listed") {
			name, _ := d.named().Name()
			b.AddToSymbolList(name)
		}
		return b.Build(nil)
	})
}

func (d drawer) location() profile.Location {
	return profile.Location{
		Offset:        rapid.SampledFrom([]uint16{0, 1, 2, 3, 200, 1<<16 - 1}).Draw(d.t, "offset"),
		Discriminator: rapid.SampledFrom([]uint32{0, 0, 0, 1, 1 << 8, 1<<32 - 1}).Draw(d.t, "discriminator"),
	}
}

// fillSample adds to a record, with inlinees to the given depth.
func (d drawer) fillSample(r *profile.SampleRecordBuilder, depth int) {
	if d.Probes {
		r.SetChecksum(rapid.SampledFrom([]uint64{7, 7, 8, 1<<64 - 1}).Draw(d.t, "checksum"))
	}
	if d.extra("attributes") {
		r.AddAttributes(rapid.SampledFrom([]profile.Attributes{1, 2, 4, 3, 1 << 31}).Draw(d.t, "attributes"))
	}
	for range d.upTo(3, "lines") {
		at := d.location()
		r.AddCount(at, d.count())
		for range d.upTo(2, "targets") {
			r.AddCallTarget(at, d.ref(), d.count())
		}
	}
	for d.extra("vtable") {
		r.AddVTable(d.location(), d.ref(), d.count())
	}
	for range d.upTo(min(depth, 2), "inlinees") {
		d.fillSample(r.AddInlinee(d.location(), d.ref(), d.count()), depth-1)
	}
}
