// Package shapes has a function for each way that the compiler names one.
package shapes

const debug = false

var sink func()

var global = func() {
	sink = nil
}

func init() {
	sink = func() {
		sink = nil
	}
}

func init() {
	sink()
}

type T struct{ n int }

type alias = T

func (t T) Value() {
	sink = nil
}

func (t *alias) Pointer() {
	sink = func() {
		t.n++
	}
}

type List[E any] struct{ first E }

//go:noinline
func (l *List[E]) Clear() {
	sink = func() {
		l.first = *new(E)
	}
}

func Generic[E any](e *E) {
	sink = func() {
		*e = *new(E)
	}
}

func Make(n *int) {
	sink = func() {
		sink = func() {
			*n++
		}
	}
}

func Host(t *T, l *List[int]) {
	Make(&t.n)
	Generic(&t.n)
	Generic(new([]string))
	t.Pointer()
	l.Clear()
}

//go:noinline
func Order(each func(func() bool), use func(func()) bool) {
	for ; sink != nil; use(func() {
		sink = nil
	}) {
		sink = func() {
			sink = nil
		}
	}
	for range each {
		sink = func() {
			sink = nil
		}
		for range each {
			sink()
		}
	}
	for range each {
		sink()
	}
	sink = func() {
		for range each {
			sink()
		}
	}
}

//go:noinline
func Dead() {
	if debug {
		sink = func() {
			sink = nil
		}
	}
	sink = func() {
		sink()
	}
	sink = func() {
		sink()
	}
}

//go:noinline
func Variables(n int) int {
	up := func() int {
		return n + 1
	}
	down := func() int {
		return n - 1
	}
	kept := func() int {
		return n
	}
	if n > 9 {
		kept = func() int { return 9 }
	}
	n += up()
	n += down()
	return kept()
}
