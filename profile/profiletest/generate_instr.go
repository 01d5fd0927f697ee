package profiletest

import (
	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/profile"
)

// Instrs draws instrumentation profiles. Records with one name and hash usually
// have one shape, and sometimes not.
func Instrs(opts *Options) *rapid.Generator[*profile.Instr] {
	return generator(opts, func(d drawer) (*profile.Instr, error) {
		var b profile.InstrBuilder
		if !d.FrontEnd {
			b.AddFlags(profile.InstrIR)
		}
		functions := make([]funcref.Ref, d.upTo(5, "records"))
		for i := range functions {
			functions[i] = d.named()
		}
		for _, function := range functions {
			d.addInstrRecord(&b, function, functions)
		}
		for d.extra("binary ID") {
			b.AddBinaryID(rapid.SliceOfN(rapid.Byte(), 1, 20).Draw(d.t, "binary ID"))
		}
		for len(functions) > 0 && d.extra("trace") {
			trace := rapid.SliceOfN(rapid.SampledFrom(functions), 1, 4).Draw(d.t, "trace")
			b.AddTrace(profile.InstrTrace{Weight: uint64(1 + d.upTo(3, "weight")), Functions: trace})
		}
		return b.Build(nil)
	})
}

func (d drawer) addInstrRecord(b *profile.InstrBuilder, function funcref.Ref, callees []funcref.Ref) {
	hash := uint64(d.upTo(3, "hash"))
	shape := int(hash)
	if d.upTo(15, "conflict") == 15 {
		shape++
	}
	counters := make([]uint64, 1+shape)
	marked := d.extra("may be marked") && d.extra("marked")
	for i := 0; i < len(counters) && !marked; i++ {
		counters[i] = d.count()
	}
	r := b.AddRecord(function, hash, counters...)
	if marked {
		r.SetMark(rapid.SampledFrom([]profile.Mark{profile.MarkWarm, profile.MarkHot}).Draw(d.t, "mark"))
	}
	if !d.Basic && shape == 1 {
		r.SetBitmap(rapid.SliceOfN(rapid.Byte(), 2, 2).Draw(d.t, "bitmap"))
	}
	kinds := []profile.ValueKind{
		profile.ValueCallTarget, profile.ValueMemOpSize, profile.ValueCallTarget, profile.ValueVTable,
	}
	if d.Basic {
		kinds = kinds[:3]
	}
	for _, kind := range kinds[:min(2*max(shape-1, 0), len(kinds))] {
		values := make([]profile.InstrValue, d.upTo(3, "values"))
		for i := range values {
			switch values[i].Count = d.count(); {
			case kind == profile.ValueMemOpSize:
				values[i].Size = uint64(d.upTo(8, "size"))
			case sometimes(d.t, "unknown target"):
			case kind == profile.ValueVTable:
				values[i].Target = d.named()
			default:
				values[i].Target = rapid.SampledFrom(callees).Draw(d.t, "callee")
			}
		}
		r.AddSite(kind, values...)
	}
}
