package serialize

import "github.com/pgokit/pgokit/internal/codec/instrraw"

// A Correlation is what an executable built with -profile-correlate knows of its
// counters, and its raw profiles leave out. It is opaque, and safe for concurrent
// use. Package [github.com/pgokit/pgokit/profile/native] reads one.
type Correlation = instrraw.Correlation
