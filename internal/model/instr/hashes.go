package instr

import (
	"slices"
	"strings"
)

// Clang's front end gives a function one of three kinds of hash:
//
//   - packed: up to ten 6-bit statement codes, for a small function, in every release;
//   - wide: 64 bits of an MD5 digest, up to clang 21;
//   - cut: 60 bits of that digest, from clang 22.
//
// Clang 22 cuts its digests only if the indexed version is 13 or more, and older
// releases refuse such a file. Raw version 10 and text do not say which kind they
// hold, so there the hashes must tell. One wide digest in sixteen looks cut.

// A Guess is what the hashes of an input say of its version, where it states none.
type Guess uint8

// The guesses, by rising evidence for VersionCutHashes.
const (
	NoGuess   Guess = iota // the version is stated, or no hash speaks for cut ones
	MaybeWide              // a few digests look cut, among wide ones that could all be rustc's
	MaybeCut               // the digests look cut, but could do so by chance
	LikelyCut
)

// firmDigests is how many different digests must look cut for the guess to go
// unreported. An older clang gives that many by chance once in 4,096 times.
const firmDigests = 3

// A hashCensus counts the kinds of front-end hash in some records. rustc's hashes
// have 64 bits in every release and do not depend on the version, so they are
// left out. But a Rust function that is exported to C has a plain name, so in a
// binary with Rust code a wide hash under such a name proves little.
type hashCensus struct {
	hasRust   bool
	hasPacked bool

	clang   digestCounts        // under names that only clang gives
	anyone  digestCounts        // under plain names
	someCut [firmDigests]uint64 // different cut digests, and then zeros
}

type digestCounts struct{ wide, cut int }

func (c *hashCensus) add(name string, hash uint64) {
	if IsRustName(name) {
		c.hasRust = true
		return
	}
	isWide := hash>>60 != 0
	if !isWide && isPacked(hash) {
		c.hasPacked = true
		return
	}
	counts := &c.anyone
	if isClangName(name) {
		counts = &c.clang
	}
	if isWide {
		counts.wide++
	} else {
		counts.cut++
		c.noteCut(hash)
	}
}

// noteCut keeps copies of one function from passing for independent evidence.
func (c *hashCensus) noteCut(digest uint64) {
	free := slices.Index(c.someCut[:], 0)
	if free >= 0 && !slices.Contains(c.someCut[:], digest) {
		c.someCut[free] = digest
	}
}

func (c *hashCensus) include(o *hashCensus) {
	c.hasRust = c.hasRust || o.hasRust
	c.hasPacked = c.hasPacked || o.hasPacked
	c.clang.wide += o.clang.wide
	c.clang.cut += o.clang.cut
	c.anyone.wide += o.anyone.wide
	c.anyone.cut += o.anyone.cut
	for _, digest := range o.someCut {
		c.noteCut(digest)
	}
}

// provesWide reports whether some hash can only be from a clang before 22.
func (c *hashCensus) provesWide() bool { return c.clang.wide > 0 || c.anyone.wide > 0 && !c.hasRust }

func (c *hashCensus) numCut() int { return c.clang.cut + c.anyone.cut }

func (c *hashCensus) guess() Guess {
	if c.provesWide() || c.numCut() == 0 {
		return NoGuess
	}
	// Any wide hashes that are left may be rustc's. If they far outnumber the cut
	// ones, those look cut by chance, unless there is other code of clang's.
	if c.clang.cut == 0 && c.anyone.wide > 2*c.anyone.cut {
		if c.hasPacked {
			return MaybeWide
		}
		return NoGuess
	}
	if c.someCut[firmDigests-1] != 0 && c.numCut() > c.anyone.wide {
		return LikelyCut
	}
	return MaybeCut
}

// isPacked reports whether a hash of 60 bits is a list of clang's statement codes.
func isPacked(hash uint64) bool {
	const (
		// No digest is this small, but hashes in handwritten profiles are.
		leastDigest = 1 << 40

		codeBits   = 6
		endOfScope = 17 // hashes before indexed version 5 have only the codes below it
		lastCode   = 32
		// The loops, if, try and catch are each closed by an endOfScope. Random codes
		// seldom pair up, so that only one digest in 10,000 passes for packed.
		scopes = 1<<2 | 1<<3 | 1<<4 | 1<<5 | 1<<6 | 1<<10 | 1<<11 | 1<<12
	)
	if hash < leastDigest {
		return true
	}
	var largest uint64
	open := 0
	for ; hash != 0; hash >>= codeBits {
		code := hash % (1 << codeBits)
		switch {
		case code == 0 || code > lastCode:
			return false
		case code == endOfScope:
			open--
		case uint64(scopes)&(1<<code) != 0:
			open++
		}
		largest = max(largest, code)
	}
	return open == 0 || largest < endOfScope
}

// IsRustName recognizes both of rustc's manglings.
func IsRustName(name string) bool {
	if path, ok := strings.CutPrefix(name, "_R"); ok {
		return path != "" && strings.IndexByte("CNMXYI", path[0]) >= 0
	}
	// The older one is C++'s, with a last component of "h" and 16 hexadecimal digits.
	const tail = len("17h0123456789abcdefE")
	return len(name) > tail && strings.HasPrefix(name, "_ZN") &&
		strings.HasPrefix(name[len(name)-tail:], "17h") && strings.HasSuffix(name, "E")
}

// isClangName reports whether a name that is not Rust's is mangled, for C++, or
// starts with its file, as a static function's does.
func isClangName(name string) bool {
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "?") || strings.Contains(name, ":")
}
