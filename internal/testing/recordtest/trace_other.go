//go:build !(linux && amd64)

package recordtest

import "testing"

// TraceAmd64 skips the test, which needs Linux on x86-64.
func TraceAmd64(t testing.TB, _ int, _ ...string) *Trace {
	t.Skip("tracing needs Linux on x86-64")
	return nil
}
