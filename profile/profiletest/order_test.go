package profiletest_test

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/profile/profiletest"
	"github.com/pgokit/pgokit/serialize"
)

type decl struct {
	id   int
	line int // two declarations share each
}

func allocate(order []int) []*decl {
	var decls []*decl
	for _, id := range order {
		decls = append(decls, &decl{id, id / 2})
	}
	return decls
}

func encode(decls []*decl) (out []byte, err error) {
	for _, d := range decls {
		out = fmt.Appendf(out, "%d;", d.id)
	}
	return out, nil
}

func setOf(decls []*decl) map[*decl]bool {
	set := map[*decl]bool{}
	for _, d := range decls {
		set[d] = true
	}
	return set
}

func sortedBy(compare func(a, b *decl) int) func([]int) ([]byte, error) {
	return func(order []int) ([]byte, error) {
		decls := allocate(order)
		slices.SortFunc(decls, compare)
		return encode(decls)
	}
}

func TestCheckOrderCatchesEachFaultEveryTime(t *testing.T) {
	address := func(d *decl) uintptr { return reflect.ValueOf(d).Pointer() }
	for name, encoders := range map[string]struct{ faulty, corrected func([]int) ([]byte, error) }{
		"ranges over a map": {
			func(order []int) ([]byte, error) {
				var decls []*decl
				// Sorting first leaves only the map's own randomness to find.
				for d := range setOf(allocate(slices.Sorted(slices.Values(order)))) {
					decls = append(decls, d)
				}
				return encode(decls)
			},
			func(order []int) ([]byte, error) {
				entries, err := serialize.SortedByID(setOf(allocate(order)), func(d *decl) int { return d.id })
				if err != nil {
					return nil, err
				}
				var decls []*decl
				for d := range entries {
					decls = append(decls, d)
				}
				return encode(decls)
			},
		},
		"sorts by address": {
			sortedBy(func(a, b *decl) int { return cmp.Compare(address(a), address(b)) }),
			sortedBy(func(a, b *decl) int { return cmp.Compare(a.id, b.id) }),
		},
		"leaves ties": {
			sortedBy(func(a, b *decl) int { return cmp.Compare(a.line, b.line) }),
			sortedBy(func(a, b *decl) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.id, b.id)) }),
		},
	} {
		t.Run(name, func(t *testing.T) {
			for run := range 100 {
				for _, n := range []int{3, 40} {
					opts := &profiletest.OrderOptions{Seed: uint64(run)}
					if _, caught := errors.AsType[*profiletest.OrderError](profiletest.CheckOrder(n, encoders.faulty, opts)); !caught {
						t.Fatalf("run %d missed the fault among %d objects", run, n)
					}
					if err := profiletest.CheckOrder(n, encoders.corrected, opts); err != nil {
						t.Fatalf("run %d blamed the corrected encoder: %v", run, err)
					}
				}
			}
		})
	}
}

func TestCheckOrderReport(t *testing.T) {
	var reused []byte
	err := profiletest.CheckOrder(3, func(order []int) ([]byte, error) {
		reused = fmt.Appendf(reused[:0], "same %d", order[0])
		clear(order)
		return reused, nil
	}, nil)
	got, _ := errors.AsType[*profiletest.OrderError](err)
	want := &profiletest.OrderError{Orders: [2][]int{{0, 1, 2}, {2, 1, 0}}, Outputs: [2][]byte{[]byte("same 0"), []byte("same 2")}, Offset: 5}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCheckOrderErrors(t *testing.T) {
	broken := errors.New("broken")
	build := func([]int) ([]byte, error) { return nil, broken }
	if err := profiletest.CheckOrder(2, build, nil); !errors.Is(err, broken) {
		t.Errorf("got %v, want build's error", err)
	}
	if err := profiletest.CheckOrder(1, build, nil); err == nil || !strings.Contains(err.Error(), "only one order") {
		t.Errorf("one object: got %v", err)
	}
}

func TestGoldenOrders(t *testing.T) {
	var orders []string
	err := profiletest.CheckOrder(5, func(order []int) ([]byte, error) {
		orders = append(orders, fmt.Sprint(order))
		return nil, nil
	}, &profiletest.OrderOptions{Orders: 4, Seed: 1})
	if want := "[0 1 2 3 4][4 3 2 1 0][4 0 3 2 1][1 4 2 0 3]"; err != nil || strings.Join(orders, "") != want {
		t.Errorf("got %v, %v; want %s", strings.Join(orders, ""), err, want)
	}
}
