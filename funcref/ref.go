// Package funcref names a function by its name or by its GUID, the MD5-based
// hash that LLVM profiles store in place of a name.
//
// A [Ref] holds either form and knows which. It is not comparable, because ==
// would call a name and its own GUID different: use [Ref.Same] to match,
// [GUID] as a plain map key, or a [Map] to find entries by either form.
//
// Names are byte strings, not always UTF-8, and are never shortened unless you
// ask, with an [Elision].
package funcref

import (
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A GUID is the first 8 bytes of the MD5 of a name, read little-endian.
type GUID uint64

// String returns "0x" and 16 hexadecimal digits.
func (g GUID) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// A Ref refers to a function by name, or by GUID alone.
// The zero Ref equals FromGUID(0), which LLVM uses for "no function".
type Ref struct {
	_     [0]func() // forbids == and use as a map key
	name  string
	guid  GUID
	named bool
}

// Name returns a reference to the function with exactly this name.
func Name(name string) Ref {
	buffer := make([]byte, 0, 512) // on the stack, for all but very long names
	sum := md5.Sum(append(buffer, name...))
	return Ref{name: name, guid: GUID(binary.LittleEndian.Uint64(sum[:])), named: true}
}

// FromGUID returns a reference to a function whose name is not known.
func FromGUID(g GUID) Ref { return Ref{guid: g} }

// GUID returns the function's GUID, in whichever form r holds it.
func (r Ref) GUID() GUID { return r.guid }

// Name returns the function's name, or false if r holds only a GUID.
func (r Ref) Name() (string, bool) { return r.name, r.named }

// IsZero reports whether r is the zero Ref.
func (r Ref) IsZero() bool { return !r.named && r.guid == 0 }

// Same reports whether r and o can be one function: two names must be equal,
// and otherwise the GUIDs decide. It is not transitive, since a bare GUID is
// the same as each of two names that collide.
func (r Ref) Same(o Ref) bool {
	return r.guid == o.guid && (!r.named || !o.named || r.name == o.name)
}

// Equal reports whether r and o hold the same function in the same form.
func (r Ref) Equal(o Ref) bool {
	return r.guid == o.guid && r.named == o.named && r.name == o.name
}

// Compare returns -1, 0 or +1, and 0 only if the two are Equal. The order is
// LLVM's: bare GUIDs by value, then names bytewise.
func (r Ref) Compare(o Ref) int {
	switch {
	case r.named && o.named:
		return strings.Compare(r.name, o.name)
	case r.named:
		return +1
	case o.named:
		return -1
	}
	return cmp.Compare(r.guid, o.guid)
}

// String returns the name, or the GUID as [GUID.String] spells it. A name that
// is empty, unprintable, or could be taken for something else is quoted as in
// Go, so [Ref.UnmarshalText] always recovers r.
func (r Ref) String() string {
	if !r.named {
		return r.guid.String()
	}
	_, likeGUID := parseGUID(r.name)
	if r.name == "" || r.name[0] == '"' || likeGUID || !utf8.ValidString(r.name) ||
		strings.ContainsFunc(r.name, func(c rune) bool { return !strconv.IsPrint(c) }) {
		return strconv.Quote(r.name)
	}
	return r.name
}

// MarshalText returns the text of [Ref.String].
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reverses [Ref.String]. Empty text gives the zero Ref. The only
// error, for a badly quoted name, wraps [strconv.ErrSyntax].
func (r *Ref) UnmarshalText(text []byte) error {
	s := string(text)
	if guid, ok := parseGUID(s); ok || s == "" {
		*r = FromGUID(guid)
		return nil
	}
	if s[0] == '"' {
		var err error
		if s, err = strconv.Unquote(s); err != nil {
			return fmt.Errorf("funcref: quoted name %s: %w", text, err)
		}
	}
	*r = Name(s)
	return nil
}

func parseGUID(s string) (GUID, bool) {
	digits, ok := strings.CutPrefix(s, "0x")
	if !ok || len(digits) != 16 {
		return 0, false
	}
	value, err := strconv.ParseUint(digits, 16, 64)
	return GUID(value), err == nil
}
