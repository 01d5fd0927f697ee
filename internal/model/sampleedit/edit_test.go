package sampleedit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
)

// Two names with one GUID.
const twinA, twinB = "twineecjhdoallbojjeo", "twinmhpeploijhdbgncg"

const largest = "18446744073709551615"

type transform func(*profile.Sample, *profile.TransformOptions) *profile.Sample

// An edit is a profile before and after a transform, and the losses as "kind×count".
type edit struct{ before, after, losses string }

func parse(t codectest.T, lines string) *profile.Sample {
	t.Helper()
	return codectest.Sample(t, codectest.Lines(lines))
}

func checkEdits(t *testing.T, apply transform, edits map[string]edit) {
	t.Helper()
	for name, e := range edits {
		t.Run(name, func(t *testing.T) {
			s := parse(t, e.before)
			var losses codectest.Losses
			codectest.Equal(t, apply(s, &profile.TransformOptions{OnLoss: losses.Add}), parse(t, e.after))
			codectest.Equal(t, apply(s, nil), parse(t, e.after))
			codectest.Equal(t, s, parse(t, e.before))
			var got []string
			for _, l := range losses {
				got = append(got, fmt.Sprintf("%v×%d", l.Kind, l.Count))
			}
			if strings.Join(got, " ") != e.losses {
				t.Errorf("losses are %q, want %q:\n%v", got, e.losses, losses)
			}
		})
	}
}

func TestFlatten(t *testing.T) {
	checkEdits(t, (*profile.Sample).Flatten, map[string]edit{
		"inlinee becomes a call":             {"f:50:0/ 1: 5/ 2: g:30/  1: 7/  2: 23", "f:27:5/ 1: 5/ 2: 7 g:7/g:30:7/ 1: 7/ 2: 23", "removed×1"},
		"inlinees win a tie, and add up":     {"f:0:0/ 1: g:9/  1: 99/  1: a:2/   1: 2/  1: b:3/   1: 3", "f:5:5/ 1: 5 g:5/g:9:104/ 1: 104 b:3 a:2/a:2:2/ 1: 2/b:3:3/ 1: 3", "removed×3"},
		"sampled record is entered once":     {"f:9:0/ 1: g:9", "f:1:1/ 1: 1 g:1/g:9:1", "removed×1"},
		"recursion":                          {"f:9:0/ 1: 4/ 2: f:5/  1: 5", "f:14:9/ 1: 9/ 2: 5 f:5", "removed×1"},
		"measured head is not lowered":       {"f:10:7/ 1: 3", "f:10:7/ 1: 3", ""},
		"measured head is not raised":        {"f:10:2/ 1: 3", "f:10:2/ 1: 3", ""},
		"measured head is a lower bound":     {"f:3:2/ 1: 3/g:4:9/ 1: f:4/  1: 4", "f:7:7/ 1: 7/g:4:9/ 1: 4 f:4", "removed×1"},
		"vtables and attributes are kept":    {"f:1:1/ 1: f:1/  2: vtables V:3/  !Attributes: 4/ 2: vtables V:2/ !Attributes: 1", "f:2:1/ 1: 1 f:1/ 2: vtables V:5/ !Attributes: 5", "removed×1"},
		"heavier checksum wins when inlined": {"f:1:0/ 1: 1/ 2: f:9/  3: 9/  !CFGChecksum: 2/ !CFGChecksum: 1", "f:9:9/ 3: 9/ !CFGChecksum: 2", "removed×1 conflict×1"},
		"heavier checksum wins on top":       {"f:90:0/ 1: 1/ 2: f:9/  3: 9/  !CFGChecksum: 2/ !CFGChecksum: 1", "f:90:1/ 1: 1/ 2: 9 f:9/ !CFGChecksum: 1", "removed×1 conflict×1"},
		"heavier context wins if first":      {"[a:1 @ f]:9:1/ !CFGChecksum: 1/[b:1 @ f]:2:2/ !CFGChecksum: 2", "f:9:1/ !CFGChecksum: 1", "removed×2 conflict×1"},
		"heavier context wins if last":       {"[a:1 @ f]:2:2/ !CFGChecksum: 1/[b:1 @ f]:9:1/ !CFGChecksum: 2", "f:9:1/ !CFGChecksum: 2", "removed×2 conflict×1"},
		"contexts add up":                    {"[a:1 @ f]:9:1/ 1: 9/ !Attributes: 2/[f]:2:0/ 1: 2", "f:11:1/ 1: 11", "removed×1 removed×1"},
		"context with an inlinee":            {"[f]:9:1/ 1: g:9/  1: 9", "f:9:1/ 1: 9 g:9/g:9:9/ 1: 9", "removed×1"},
		"total saturates":                    {"f:" + largest + ":1/ 1: g:1/  1: 5", "f:" + largest + ":1/ 1: 5 g:5/g:1:5/ 1: 5", "removed×1 saturated×1"},
	})
}

func nest(duplicate bool) transform {
	return func(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
		nestOpts := &profile.NestOptions{DuplicateInBase: duplicate}
		if opts != nil {
			nestOpts.OnLoss = opts.OnLoss
		}
		return s.Nest(nestOpts)
	}
}

func TestNest(t *testing.T) {
	checkEdits(t, nest(false), map[string]edit{
		"no contexts":         {"f:9:1/ 1: g:3", "f:9:1/ 1: g:3", ""},
		"call is replaced":    {"[f]:9:1/ 1: 9 g:4 h:5/[f:1 @ g]:20:4/ 1: 20", "f:25:1/ 1: 5 h:5/ 1: g:20/  1: 20", "removed×1"},
		"line left at zero":   {"[f]:3:1/ 1: 3 g:4 h:5/[f:1 @ g]:20:0", "f:20:1/ 1: g:20", "removed×1"},
		"two callees":         {"[f]:9:1/ 1: 9 g:4 h:5/[f:1 @ g]:1:0/[f:1 @ h]:2:0", "f:3:1/ 1: g:1/ 1: h:2", ""},
		"deepest first":       {"[f]:1:1/[f:1 @ g]:2:0/[f:1 @ g:2.1 @ h]:4:0", "f:7:1/ 1: g:6/  2.1: h:4", ""},
		"caller is missing":   {"[f]:1:1/[f:1 @ g:2 @ h]:4:3/[h]:1:1", "f:1:1/h:5:4", "removed×1"},
		"inlinee is there":    {"[f]:3:1/ 1: 0/ 1: g:3/[f:1 @ g]:2:0", "f:5:1/ 1: g:5", ""},
		"metadata is kept":    {"[f]:1:1/ !CFGChecksum: 1/[f:1 @ g]:2:0/ 1: vtables V:1/ !CFGChecksum: 2/ !Attributes: 2", "f:3:1/ 1: g:2/  1: vtables V:1/  !CFGChecksum: 2/  !Attributes: 2/ !CFGChecksum: 1", ""},
		"the total overflows": {"[f]:1:1/[f:1 @ g]:" + largest + ":0", "f:" + largest + ":1/ 1: g:" + largest, "saturated×2"},
	})
	checkEdits(t, nest(true), map[string]edit{
		"duplicated in base": {"[f]:1:1/[f:1 @ g]:2:7/ !Attributes: 1/[g]:1:1", "f:3:1/ 1: g:2/  !Attributes: 5/g:3:8/ !Attributes: 1", ""},
	})
}

func TestColdContexts(t *testing.T) {
	const contexts = "[a:1 @ b:2 @ f]:6:1/ !Attributes: 1/[c:1 @ b:2 @ f]:6:1/[a:1 @ g]:9:0/[a]:10:1/ !Attributes: 1"
	noContexts := edit{"f:9:1/ 1: 100/g:500:1/ 1: 500", "f:9:1/ 1: 100/g:500:1/ 1: 500", ""}
	checkEdits(t, func(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
		return s.TrimColdContexts(10, opts)
	}, map[string]edit{
		"trim":                  {contexts, "[a]:10:1/ !Attributes: 1", "removed×1 removed×1 removed×1"},
		"trim without contexts": noContexts,
	})
	merge := func(frames int) transform {
		return func(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
			return s.MergeColdContexts(10, frames, opts)
		}
	}
	checkEdits(t, merge(0), map[string]edit{
		"merge":                  {contexts, "[f]:12:2/[g]:9:0/[a]:10:1/ !Attributes: 1", "removed×3 removed×1"},
		"merge without contexts": noContexts,
	})
	checkEdits(t, merge(2), map[string]edit{
		"merge to two frames": {contexts, "[b:2 @ f]:12:2/[a:1 @ g]:9:0/[a]:10:1/ !Attributes: 1", "removed×2 removed×1"},
	})
}

func TestMask(t *testing.T) {
	const wide = "f:9:1/ 1.1: 1/ 1.257: 2 g:2/ 1.16385: 4/ 1.1048577: 8/ 1.67108865: 16"
	mask := func(passes int) transform {
		return func(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
			return s.WithFlowSensitive(true).MaskDiscriminators(passes, opts).WithFlowSensitive(false)
		}
	}
	checkEdits(t, mask(-1), map[string]edit{
		"base":       {wide, "f:9:1/ 1.1: 31 g:2", "removed×5"},
		"everywhere": {"[a:1.256 @ f]:1:1/ 2.256: g:1/ 2: g:2/ 3.256: vtables V:1/[a:1 @ f]:1:1", "[a:1 @ f]:2:2/ 2: g:3/ 3: vtables V:1", "removed×3"},
	})
	checkEdits(t, mask(1), map[string]edit{"one pass": {wide, "f:9:1/ 1.1: 29/ 1.257: 2 g:2", "removed×3"}})
	checkEdits(t, mask(3), map[string]edit{"three passes": {wide, "f:9:1/ 1.1: 17/ 1.257: 2 g:2/ 1.16385: 4/ 1.1048577: 8", "removed×1"}})
	checkEdits(t, mask(4), map[string]edit{"all passes": {wide, wide, ""}})
	codectest.Equal(t, parse(t, wide).MaskDiscriminators(0, nil), parse(t, wide))
}

func TestFilter(t *testing.T) {
	checkEdits(t, func(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample {
		return s.Filter(func(r profile.SampleRecord) bool { return r.Function().String() != "g" }, opts)
	}, map[string]edit{
		"calls stay": {"f:9:1/ 1: 2 g:2/ 2: g:3/g:5:1/ 1: 5 h:5", "f:9:1/ 1: 2 g:2/ 2: g:3", "removed×1"},
		"all stay":   {"f:9:1", "f:9:1", ""},
	})
}

func gToH(ref funcref.Ref) funcref.Ref {
	if ref.Same(funcref.Name("g")) {
		return funcref.Name("h")
	}
	return ref
}

func TestRename(t *testing.T) {
	const whole = "[g:1 @ f]:9:1/ 1: 2 g:2/ 1: vtables V:2/ 2: g:3/  !CFGChecksum: 6/ !CFGChecksum: 5/ !Attributes: 1"
	checkEdits(t, func(s *profile.Sample, opts *profile.TransformOptions) *profile.Sample { return s.Rename(gToH, opts) }, map[string]edit{
		"checksums, vtables and contexts are kept": {whole, strings.ReplaceAll(whole, "g:", "h:"), ""},
		"records add up":     {"g:1:1/ 1: 1 g:1 h:2/h:2:2/ 1: 2", "h:3:3/ 1: 3 h:3", ""},
		"checksums disagree": {"g:5:1/ !CFGChecksum: 1/h:2:2/ !CFGChecksum: 2", "h:5:1/ !CFGChecksum: 1", "conflict×1"},
	})
	listed := parse(t, "f:1:1").WithSymbolList(slices.Values([]string{"h", "g", "z"}))
	for want, rename := range map[string]func(funcref.Ref) funcref.Ref{"h z": gToH, "g h z": hashed} {
		if got := strings.Join(slices.Collect(listed.Rename(rename, nil).SymbolList()), " "); got != want {
			t.Errorf("symbol list is %q, want %q", got, want)
		}
	}
}

func hashed(ref funcref.Ref) funcref.Ref { return funcref.FromGUID(ref.GUID()) }

func TestRestoreNames(t *testing.T) {
	s := parse(t, "f:9:1/ 1: 2 g:2/"+twinA+":1:1").Rename(hashed, nil)
	var losses codectest.Losses
	got := s.RestoreNames(slices.Values([]string{"f", "other", "f", twinA, twinB}), &profile.TransformOptions{OnLoss: losses.Add})
	codectest.Equal(t, got, s.Rename(func(ref funcref.Ref) funcref.Ref {
		if f := funcref.Name("f"); ref.Same(f) {
			return f
		}
		return ref
	}, nil))
	if len(losses) != 1 || losses[0].Kind != profile.LossAmbiguous || losses[0].Function.GUID() != funcref.Name(twinA).GUID() {
		t.Errorf("losses: %v", losses)
	}

	// One of two names that the profile itself knows does not settle it.
	both := parse(t, "f:9:1/"+twinA+":1:1/"+twinB+":2:2").Rename(func(ref funcref.Ref) funcref.Ref {
		if ref.String() == "f" {
			return hashed(funcref.Name(twinA))
		}
		return ref
	}, nil)
	codectest.Equal(t, both.RestoreNames(slices.Values([]string{twinA}), nil), both)
}
