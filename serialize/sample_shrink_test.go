package serialize_test

import (
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/internal/testing/codectest"
	"github.com/pgokit/pgokit/profile"
	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

func TestShrinkKeepsTheHottestThatFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := profiletest.Samples(&profiletest.Options{Contexts: rapid.Bool().Draw(t, "contexts"), Probes: true}).Draw(t, "profile")
		size := func(s *profile.Sample) int64 { return int64(len(codectest.Write(t, s, nil))) }
		limit := rapid.Int64Range(size(s)/2, size(s)).Draw(t, "limit")
		var losses codectest.Losses
		shrunk, err := serialize.ShrinkSample(t.Context(), s, limit, &serialize.WriteOptions{OnLoss: losses.Add})
		if errors.Is(err, serialize.ErrUnrepresentable) && limit < size(s) {
			return
		}
		if err != nil || size(shrunk) > limit || len(losses) != s.Len()-shrunk.Len() {
			t.Fatalf("%v, with the losses %v", err, losses)
		}
		kept := func(r profile.SampleRecord) bool {
			_, err := shrunk.Lookup(r.Function())
			if r.Context() != nil {
				_, err = shrunk.LookupStack(r.Context())
			}
			return err == nil
		}
		codectest.Equal(t, shrunk, s.Filter(kept, nil))
		var next profile.SampleRecord
		removed := false
		for r := range s.Records() {
			if !kept(r) && (!removed || r.Total() > next.Total()) {
				next, removed = r, true
			}
		}
		for r := range shrunk.Records() {
			if r.Total() < next.Total() {
				t.Fatalf("%v was kept, and the hotter %v was not", r.Function(), next.Function())
			}
		}
		if more := s.Filter(func(r profile.SampleRecord) bool { return kept(r) || r == next }, nil); removed && size(more) <= limit {
			t.Fatalf("%v would have fitted", next.Function())
		}
	})
}
