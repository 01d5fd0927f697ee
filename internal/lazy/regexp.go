// Package lazy puts off work that would otherwise be done as a program starts.
package lazy

import (
	"regexp"
	"sync"
)

// A Regexp is compiled when it is first used. A package-level call of
// [regexp.MustCompile], even inside [sync.OnceValue], would link package regexp
// into every program that imports the package; a variable of this type does not.
type Regexp struct {
	Text string

	once     sync.Once
	compiled *regexp.Regexp
}

// Get returns the compiled expression. It panics if the text is not one.
func (r *Regexp) Get() *regexp.Regexp {
	r.once.Do(func() { r.compiled = regexp.MustCompile(r.Text) })
	return r.compiled
}
