package instr_test

import (
	"errors"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
)

const warmMark, unknown = "18446744073709551614", "** External Symbol **"

func TestInstrLookup(t *testing.T) {
	a, b := codectest.Twins()
	p := codectest.InstrOf(t, codectest.RichInstr+"/"+a+"/1/1/1/"+b+"/1/1/2")
	f := funcref.Name("f")
	for _, test := range []struct {
		ref  funcref.Ref
		hash uint64
		want error
	}{
		{f, 9, nil}, {funcref.FromGUID(f.GUID()), 1, nil}, {funcref.Name(b), 1, nil},
		{f, 2, profile.ErrHashMismatch}, {funcref.Name("g"), 2, funcref.ErrNotFound}, {funcref.FromGUID(1), 2, funcref.ErrNotFound},
		{funcref.FromGUID(funcref.Name(a).GUID()), 1, funcref.ErrAmbiguous},
	} {
		r, err := p.Lookup(test.ref, test.hash)
		if !errors.Is(err, test.want) || err == nil && (!r.Function().Same(test.ref) || r.Hash() != test.hash) {
			t.Errorf("%v: got %s, %v", test, codectest.DescribeInstr(r), err)
		}
	}
	if all, err := p.LookupAll(f); len(all) != 2 || err != nil || all[0].Site(profile.ValueCallTarget, 0) != nil || all[0].NumSites(9) != 0 {
		t.Errorf("got %v, %v", all, err)
	}
}

func TestInstrTransforms(t *testing.T) {
	var losses codectest.Losses
	opts := &profile.TransformOptions{OnLoss: losses.Add}
	p := codectest.InstrOf(t, "bits/1/1/0/$1/1/idle/1/2/0/0/mixed/1/1/0/mixed/2/1/1/warm/1/1/"+warmMark)
	codectest.InstrLines(t, p.Sparse(opts), "bits/1/1/0/$1/0x1/mixed/1/1/0/mixed/2/1/1/warm/1/1/"+warmMark)
	codectest.InstrLines(t, p.Filter(func(r profile.InstrRecord) bool { return r.Hash() == 1 }, opts), "bits/1/1/0/$1/0x1/idle/1/2/0/0/mixed/1/1/0/warm/1/1/"+warmMark)
	losses.Mention(t, "1 records of functions that never ran", "mixed: the record of hash 0x2")

	p = codectest.InstrOf(t, ":ir/:temporal_prof_traces/1/1/1/g,f/f/1/1/1/2/0/1/3/f:1/g:2/"+unknown+":1/2/1/1/V:3/g/1/1/10/h/1/1/5")
	renames := map[string]funcref.Ref{"g": funcref.Name("f"), "V": funcref.Name("W"), "h": funcref.FromGUID(1)}
	codectest.InstrLines(t, p.Rename(func(old funcref.Ref) funcref.Ref {
		if renamed, ok := renames[old.String()]; ok {
			return renamed
		}
		return old
	}, nil), ":ir/:temporal_prof_traces/1/1/1/f,f,/f/1/1/11/2/0/1/2/f:3/"+unknown+":1/2/1/1/W:3/h/1/1/5")
}
