// Package gobuild reads the debugging output of "go build". [ReadProgram] gives the
// functions and calls that a build has, and [Read] what became of a profile's hot edges.
//
// For that, what the compiler says is not enough. It reports inlining a call into a function
// that the linker then drops, because that function was itself inlined wherever it
// is used, and there the call stayed. So what happened is taken from the listing of
// the machine code and from the linker, and only the reasons from the remarks.
package gobuild

// The flags for Read.
const (
	// RemarkFlags make the compiler say which functions can be inlined.
	RemarkFlags = "-m=2"
	// ListingFlags add its choices of devirtualization, and each function's code and inline tree.
	ListingFlags = RemarkFlags + " -d=pgodebug=2,pctab=pctoinline"
	// LinkerFlags make the linker list the symbols that it keeps.
	LinkerFlags = "-dumpdep"
)

// A Log is what a build has told of some callers.
type Log struct {
	// HotThreshold is the percentage of the weight that the compiler found on the last hot edge.
	HotThreshold float64

	bodies map[string][]*body // of all functions that were listed; a generic one may have several
	copies map[string][]*code // of the callers
	listed map[string]bool    // the packages with a listing, as symbols spell them

	declared map[string]bool   // the functions that are no closures, without type arguments
	closures map[string]string // by their names with plain steps, without type arguments
	// copiesRanges has the declared functions in which Go 1.26 has copied a range body. It
	// names the closures in such a copy as if they were the function's own.
	copiesRanges map[string]bool

	remarks       map[sourceLine][]*remark // by where the function starts
	remarksByName map[string]*remark
	closureStarts map[closureKey][]sourceLine
	big           map[sourceLine]bool     // the functions that are too large to take hot inlinees
	recursive     map[sourceLine]bool     // the calls at which inlining stopped in a cycle
	inlinedAt     map[sourceLine][]string // the callees that the compiler set out to inline
	sites         map[siteKey]*site

	linked       map[string]bool // the symbols that the linker kept
	linkedBodies map[string]bool // the packages that it kept a function of
}

// A sourceLine is a line of a package. Its file is a base name, since the go command
// shortens the paths in remarks, but not in listings.
type sourceLine struct {
	pkg, file string
	line      int
}

// A body is a function as it was compiled.
type body struct {
	name     string
	start    sourceLine
	isHashed bool // a copy of a closure, which Go 1.27 gives the closure's name
}

// A closureKey is a closure as remarks spell it.
type closureKey struct {
	pkg       string // being compiled
	name      string // without package and type arguments, and with plain steps
	isForeign bool   // whether it is another package's
}

// A code is one copy of a function's code: its own body, or a place where it was inlined.
type code struct {
	host    *body
	isOwn   bool
	inlined callees
	calls   callees // the call instructions that are left
}

// callees has what each line calls, as in Call: "" is indirect, and line 0 is unknown.
type callees map[int][]string

// A remark says whether a function can be inlined.
type remark struct {
	name    string // as in its package's source
	start   sourceLine
	cost    int
	refusal string // empty if it can
}

type siteKey struct {
	caller string
	offset int64
}

// A site is what the compiler made of the indirect calls on one line.
type site struct {
	chosen        []string         // the hottest callee that fits, for each call that has one
	weights       map[string]int64 // of the callees
	devirtualized map[string]bool
	bodiless      map[string]bool   // the callees that the caller's package cannot see
	refusals      map[string]string // why a callee was passed over
}
