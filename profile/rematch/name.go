package rematch

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/ianlancetaylor/demangle"

	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/gotool/gosym"
)

// A parsedName is a function's name at three levels of detail. For the symbol of
// std::__1::vector<int>::push_back[abi:v160006](int&&) they are:
//
//	full  std::vector<int>::push_back(int&&)
//	stem  std::vector::push_back
//	base  push_back
type parsedName struct {
	symbol string // without the suffixes that compilers add
	unit   string // the number after ".__uniq.", which stands for a source file
	stem   string // also without the numbers of closures
	base   string
	// closure says that the name holds a number that changes when a sibling is added.
	closure bool

	fullText string // see full
}

const (
	// The demangler recurses, and back references make its output grow
	// exponentially, so both the input and the output have a limit.
	longestSymbol   = 1 << 14
	longestTextBits = 14
)

var (
	// versionScope matches inline namespaces, which a symbol does not mark as such:
	// __1, __cxx11, _V2, v9, lts_20230125, icu_72, json_abi_v3_11_2.
	versionScope = regexp.MustCompile(`^(__[a-z]*\d+|_?[vV]\d+\w*|\w+_v?\d+)$`)
	rustSymbol   = regexp.MustCompile(`^_R|17h[0-9a-f]{16}E`)
	// structorKind matches what tells a class's constructors or destructors apart in their symbols alone.
	structorKind = regexp.MustCompile(`[CD][0-3]`)
	// closureNumber matches those of clang, of the C++ ABI and Rust, and of Go.
	closureNumber = regexp.MustCompile(`\$_\d+|#\d+\}|` + gosym.Steps)
)

func (f *function) name() *parsedName {
	if f.parsedName == nil {
		f.parsedName = parseName(f.ref)
	}
	return f.parsedName
}

func parseName(ref funcref.Ref) *parsedName {
	name, ok := ref.Name()
	if !ok {
		name = ref.String()
	}
	s := &parsedName{}
	s.symbol, s.unit, _ = strings.Cut(funcref.ElideSelected.Canonical(name), ".__uniq.")
	text, ok := demangled(s.symbol, demangle.NoParams, demangle.NoTemplateParams, demangle.NoEnclosingParams)
	if !ok {
		text = gosym.Unversioned(s.symbol)
		if symbol, err := funcref.ParseGoSymbol(text); err == nil {
			// A function keeps its stem when it is exported, or its receiver becomes a pointer.
			symbol.Name = strings.ToLower(symbol.Name)
			symbol.Pointer = false
			symbol.TypeArgs = nil
			text = symbol.String()
		}
	}
	s.stem = text
	if strings.ContainsAny(text, "$#.") {
		s.stem = closureNumber.ReplaceAllLiteralString(text, "#")
	}
	s.closure = s.stem != text
	s.base = strings.Trim(s.stem[strings.LastIndexAny(s.stem, ":.")+1:], "_")
	return s
}

// full returns the name without what changes from one build or release to the
// next: suffixes, hashes, ABI tags, inline namespaces and major versions.
func (s *parsedName) full() string {
	if s.fullText == "" {
		text, ok := demangled(s.symbol)
		if !ok {
			text = gosym.Unversioned(s.symbol)
		}
		s.fullText = text
		if ok && s.isStructor() {
			s.fullText += " " + structorKind.FindString(s.symbol)
		}
	}
	return s.fullText
}

// variant returns the parts of a name that full leaves out, and that can tell two
// functions of one program apart: the source file, and scopes such as v2.
func (s *parsedName) variant() string {
	variant := s.unit
	text, _ := demangledWithVersions(s.symbol)
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if !strings.HasPrefix(word, "_") && versionScope.MatchString(word) {
			variant += " " + word
		}
	}
	return variant
}

// isSameCode reports whether two names with one full form are surely of one source
// function. Rust's are not, since its hashes also tell the instances of a generic apart.
func (s *parsedName) isSameCode(o *parsedName) bool {
	return s.variant() == o.variant() && (s.symbol == o.symbol || !rustSymbol.MatchString(s.symbol))
}

// isStructor reports whether a function is named after its class.
func (s *parsedName) isStructor() bool {
	scopes := strings.Split(s.stem, "::")
	n := len(scopes)
	return n > 1 && scopes[n-2] == strings.TrimPrefix(scopes[n-1], "~")
}

// instance returns the full name without its parameters and result.
func (s *parsedName) instance() string {
	if text, ok := demangled(s.symbol, demangle.NoParams); ok {
		return text
	}
	return strings.NewReplacer("(*", "", ")", "").Replace(s.full())
}

// demangled returns false for a symbol that is not one of C++ or Rust.
func demangled(symbol string, options ...demangle.Option) (string, bool) {
	text, ok := demangledWithVersions(symbol, options...)
	return withoutVersionScopes(text), ok
}

func demangledWithVersions(symbol string, options ...demangle.Option) (string, bool) {
	if len(symbol) > longestSymbol || !strings.HasPrefix(symbol, "_") {
		return "", false
	}
	// Verbose writes out std::string, which has a short form in only one of libstdc++'s ABIs.
	options = append(options, demangle.NoABITags, demangle.Verbose, demangle.MaxLength(longestTextBits))
	text, err := demangle.ToString(symbol, options...)
	return text, err == nil
}

func withoutVersionScopes(text string) string {
	var out strings.Builder
	for piece := range strings.SplitAfterSeq(text, "::") {
		before, isScope := strings.CutSuffix(piece, "::")
		start := strings.LastIndexFunc(before, isSeparator) + 1
		scope := before[start:]
		if isScope && strings.ContainsAny(scope, "0123456789") && versionScope.MatchString(scope) {
			piece = before[:start]
		}
		out.WriteString(piece)
	}
	return out.String()
}

func isSeparator(c rune) bool {
	return c != '_' && c != '$' && !unicode.IsLetter(c) && !unicode.IsDigit(c)
}

// newWords returns the words of today's full name that the old one lacks, sorted.
func newWords(old, today *parsedName) string {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(today.full(), isSeparator) {
		words[word] = true
	}
	for word := range strings.FieldsFuncSeq(old.full(), isSeparator) {
		delete(words, word)
	}
	return strings.Join(slices.Sorted(maps.Keys(words)), " ")
}
