// Package shapes has a function for each way that the compiler names one. The
// comment on a function's first line lists its symbols, without the package.
package shapes

var sink func()

var global = func() { // init.func1
	sink = nil
}

func init() { // init.0
	sink = func() { // init.0.func1
		sink = nil
	}
}

func init() { // init.1
	sink()
}

type T struct{ n int }

type alias = T

func (t T) Value() { // T.Value
	sink = nil
}

func (t *alias) Pointer() { // (*T).Pointer
	sink = func() { // (*T).Pointer.func1 Host.(*T).Pointer.func4
		t.n++
	}
}

type List[E any] struct{ first E }

//go:noinline
func (l *List[E]) Clear() { // (*List[go.shape.int]).Clear
	sink = func() { // (*List[go.shape.int]).Clear.func1
		l.first = *new(E)
	}
}

func Generic[E any](e *E) { // Generic[go.shape.int] Generic[go.shape.[]string]
	sink = func() { // Generic[go.shape.int].func1 Generic[go.shape.[]string].func1 Host.Generic[go.shape.int].func2 Host.Generic[go.shape.[]string].func3
		*e = *new(E)
	}
}

func Make(n *int) { // Make
	sink = func() { // Make.func1 Host.Make.func1
		sink = func() { // Make.func1.1 Host.Make.func1.1
			*n++
		}
	}
}

func Host(t *T, l *List[int]) { // Host
	Make(&t.n)
	Generic(&t.n)
	Generic(new([]string))
	t.Pointer()
	l.Clear()
}

//go:noinline
func Order(each func(func() bool), use func(func()) bool) { // Order
	for ; sink != nil; use(func() { // Order.func1
		sink = nil
	}) {
		sink = func() { // Order.func2
			sink = nil
		}
	}
	for range each { // Order-range1
		sink = func() { // Order.func3
			sink = nil
		}
		for range each { // Order-range2
			sink()
		}
	}
	for range each { // Order-range3
		sink()
	}
	sink = func() { // Order.func4
		for range each { // Order.func4-range1
			sink()
		}
	}
}
