package funcref_test

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgokit/pgokit/funcref"
)

// Two names with one GUID.
var twinA, twinB = funcref.Name("twineecjhdoallbojjeo"), funcref.Name("twinmhpeploijhdbgncg")

func TestGoldenGUID(t *testing.T) {
	for name, want := range map[string]funcref.GUID{"main": 0xdb956436e78dd5fa, "f": 14740650423002898831, "": 0x04b2008fd98c1dd4} {
		if got := funcref.Name(name).GUID(); got != want {
			t.Errorf("GUID of %q is %v, want %v", name, got, want)
		}
	}
}

func TestRefIsNotComparable(t *testing.T) {
	if reflect.TypeFor[funcref.Ref]().Comparable() {
		t.Error("== compiles for Ref")
	}
}

func TestSame(t *testing.T) {
	bare := funcref.FromGUID(twinA.GUID())
	if !bare.Same(twinA) || !twinB.Same(bare) || twinA.Same(twinB) || bare.Same(funcref.Name("main")) {
		t.Error("a bare GUID must be the same as both twins, and they not as each other")
	}
	if !(funcref.Ref{}).IsZero() || !funcref.FromGUID(0).IsZero() || funcref.Name("").IsZero() {
		t.Error("only GUID 0 is the zero Ref")
	}
}

func anyRef() *rapid.Generator[funcref.Ref] {
	tricky := rapid.SampledFrom([]string{"", `"f"`, "0xdb956436e78dd5fa", "15822663052811949562", "a\nb", "\xff", "f"})
	return rapid.OneOf(
		rapid.Map(rapid.OneOf(tricky, rapid.String()), funcref.Name),
		rapid.Map(rapid.Uint64(), func(g uint64) funcref.Ref { return funcref.FromGUID(funcref.GUID(g)) }),
	)
}

func TestCompareIsTotal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		refs := rapid.SliceOf(anyRef()).Draw(t, "refs")
		slices.SortFunc(refs, funcref.Ref.Compare)
		for i, a := range refs {
			for _, b := range refs[i:] {
				_, aNamed := a.Name()
				_, bNamed := b.Name()
				if c := a.Compare(b); c > 0 || c != -b.Compare(a) || (c == 0) != a.Equal(b) || aNamed && !bNamed {
					t.Fatalf("%v and %v compare as %d", a, b, c)
				}
			}
		}
	})
}

func TestTextRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ref := anyRef().Draw(t, "ref")
		text, _ := ref.MarshalText()
		var back funcref.Ref
		if err := back.UnmarshalText(text); err != nil || !back.Equal(ref) {
			t.Fatalf("%s came back as %v, %v", text, back, err)
		}
	})
	if err := new(funcref.Ref).UnmarshalText([]byte(`"open`)); !errors.Is(err, strconv.ErrSyntax) {
		t.Errorf("an open quote gave %v", err)
	}
}

func FuzzRefText(f *testing.F) {
	for _, seed := range []string{"main", "0xdb956436e78dd5fa", `"a\n"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var ref, back funcref.Ref
		if ref.UnmarshalText(text) == nil && (back.UnmarshalText([]byte(ref.String())) != nil || !back.Equal(ref)) {
			t.Errorf("%q gives %v, which gives %v", text, ref, back)
		}
	})
}

func TestElision(t *testing.T) {
	for name, want := range map[string][3]string{ // selected, and uniq, all
		"f":                 {"f", "f", "f"},
		"f.part.2.llvm.1":   {"f", "f", "f"},
		"f.llvm.1.part.2":   {"f.llvm.1", "f.llvm.1", "f"},
		"f.llvm.1.cold":     {"f.llvm.1.cold", "f.llvm.1.cold", "f"},
		"f.__uniq.3.llvm.1": {"f.__uniq.3", "f", "f"},
		"main.(*T).M":       {"main.(*T).M", "main.(*T).M", "main"},
	} {
		got := [3]string{funcref.ElideSelected.Canonical(name), funcref.ElideSelectedAndUniq.Canonical(name), funcref.ElideAll.Canonical(name)}
		if got != want || funcref.ElideNone.Canonical(name) != name {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}

// TestMap compares a Map with a list that is searched by Same.
func TestMap(t *testing.T) {
	type entry struct {
		key   funcref.Ref
		value int
	}
	f := funcref.Name("f")
	refs := rapid.SampledFrom([]funcref.Ref{twinA, twinB, funcref.FromGUID(twinA.GUID()), f, funcref.FromGUID(f.GUID()), {}})
	rapid.Check(t, func(t *rapid.T) {
		var m funcref.Map[int]
		var list []entry
		for step := range 30 {
			ref := refs.Draw(t, "ref")
			same := func(e entry) bool { return e.key.Same(ref) }
			i := slices.IndexFunc(list, same)
			var want error
			if i < 0 {
				want = funcref.ErrNotFound
			} else if slices.ContainsFunc(list[i+1:], same) {
				want = funcref.ErrAmbiguous
			}
			if value, err := m.Lookup(ref); !errors.Is(err, want) || err == nil && value != list[i].value {
				t.Fatalf("Lookup(%v) = %d, %v; the entries are %v", ref, value, err, list)
			}

			var err error
			if rapid.IntRange(0, 2).Draw(t, "action") == 0 {
				if err = m.Delete(ref); want == nil {
					list = slices.Delete(list, i, i+1)
				}
			} else if err = m.Set(ref, step); i < 0 {
				list, want = append(list, entry{ref, step}), nil
			} else if want == nil {
				list[i] = entry{slices.MaxFunc([]funcref.Ref{ref, list[i].key}, funcref.Ref.Compare), step}
			}
			var got []entry
			for key, value := range m.All() {
				got = append(got, entry{key, value})
			}
			slices.SortFunc(list, func(a, b entry) int { return a.key.Compare(b.key) })
			if !errors.Is(err, want) || m.Len() != len(list) || !reflect.DeepEqual(append(got, entry{}), append(slices.Clone(list), entry{})) {
				t.Fatalf("after %v: error %v and entries %v, want %v and %v", ref, err, got, want, list)
			}
		}
	})
}
