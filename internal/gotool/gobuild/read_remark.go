package gobuild

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/pgokit/pgokit/internal/gotool/gosym"
	"github.com/pgokit/pgokit/internal/lazy"
)

// The remarks that matter, after their position. All others, such as those of
// escape analysis, are skipped.
var (
	canInline    = lazy.Regexp{Text: `^can inline (.+?) with cost (\d+)$`}
	cannotInline = lazy.Regexp{Text: `^cannot inline (.+?): (.+)$`}
	candidate    = lazy.Regexp{Text: `^edge (.+?):(-?\d+) -> (.*?) \(weight (-?\d+)\)( \(missing IR\))?: (.+)$`}
	verdict      = lazy.Regexp{Text: `^call (.+?):(-?\d+): (?:no hot callee|hottest callee (.*) \(weight -?\d+\))$`}
)

// repetition matches where the compiler says a second time that a type does not fit.
var repetition = lazy.Regexp{Text: ` \(\S+ does not implement .*$`}

// A choice is the callee that the compiler has just picked for an indirect call.
// The remarks that say what it then did name neither the site nor the callee in full.
type choice struct {
	site   *site
	callee string
	where  string // the position of the call, in full
}

func (r *reader) remarkLine(line []byte) bool {
	where, text, _ := bytes.Cut(line, []byte(": "))
	read := remarkReader(text)
	if read == nil {
		// What follows a choice at its position must say what came of it.
		followsChoice := r.chosen.site != nil && r.chosen.where == string(where)
		r.chosen = choice{}
		return !followsChoice
	}
	at, ok := r.out.sourceLine(where)
	ok = ok && read(r, at, string(text))
	if r.chosen.where == "" {
		r.chosen.where = string(where)
	}
	return ok
}

// remarkReader returns what reads a remark, or nil if it does not matter.
func remarkReader(text []byte) func(*reader, sourceLine, string) bool {
	starts := func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }
	has := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	switch {
	case starts("can inline "):
		return (*reader).inlinable
	case starts("cannot inline "):
		return (*reader).notInlinable
	case starts("inlining call to "):
		return (*reader).inlining
	case starts("function ") && has(" considered 'big'"):
		return (*reader).bigFunction
	case starts("edge ") && has(" (weight "):
		return (*reader).candidate
	case starts("call ") && has(" callee"):
		return (*reader).verdict
	case starts("PGO ") || starts("should not PGO "):
		return (*reader).devirtualization
	}
	return nil
}

func (r *reader) inlinable(at sourceLine, text string) bool {
	text, _, _ = strings.Cut(text, " as: ") // the whole body follows
	match := canInline.Get().FindStringSubmatch(text)
	if match == nil {
		return false
	}
	r.seen[partInlinable] = true
	cost, err := strconv.Atoi(match[2])
	r.addRemark(&remark{name: strings.Clone(match[1]), start: at, cost: cost})
	return err == nil
}

func (r *reader) notInlinable(at sourceLine, text string) bool {
	if strings.HasSuffix(text, ": repeated recursive cycle") {
		r.recursive[at] = true
		return true
	}
	match := cannotInline.Get().FindStringSubmatch(text)
	if match != nil {
		r.addRemark(&remark{name: match[1], start: at, refusal: match[2]})
	}
	return match != nil
}

func (r *reader) addRemark(m *remark) {
	r.seen[partRemarks] = true
	r.remarks[m.start] = append(r.remarks[m.start], m)
	r.remarksByName[gosym.Prefix(r.out.pkg)+m.name] = m
	if !gosym.IsClosure(m.name) {
		return
	}
	// Only the first word could tell whether the name has a package, so it is filed both ways.
	name := gosym.WithPlainSteps(gosym.WithoutTypeArgs(gosym.WithoutInlineHash(m.name)))
	for _, key := range [...]closureKey{
		{pkg: r.out.pkg, name: name},
		{pkg: r.out.pkg, name: gosym.WithoutPackage(name), isForeign: true},
	} {
		if starts := r.closureStarts[key]; len(starts) == 0 || starts[len(starts)-1] != m.start {
			r.closureStarts[key] = append(starts, m.start)
		}
	}
}

func (r *reader) inlining(at sourceLine, text string) bool {
	r.seen[partInlining] = true
	r.inlinedAt[at] = append(r.inlinedAt[at], strings.TrimPrefix(text, "inlining call to "))
	return true
}

func (r *reader) bigFunction(at sourceLine, _ string) bool {
	r.big[at] = true
	return true
}

func (r *reader) site(caller, offset string) (s *site, ok bool) {
	n, err := strconv.ParseInt(offset, 10, 64)
	key := siteKey{caller: caller, offset: n}
	if r.sites[key] == nil {
		r.sites[key] = &site{
			weights:       map[string]int64{},
			devirtualized: map[string]bool{},
			bodiless:      map[string]bool{},
			refusals:      map[string]string{},
		}
	}
	return r.sites[key], err == nil
}

// candidate reads the judgement of one callee for an indirect call.
func (r *reader) candidate(_ sourceLine, text string) bool {
	match := candidate.Get().FindStringSubmatch(text)
	if match == nil {
		return false
	}
	s, ok := r.site(match[1], match[2])
	callee := match[3]
	missingBody := match[5] != ""
	judgement := match[6]
	s.weights[callee], _ = strconv.ParseInt(match[4], 10, 64) // the compiler printed an int64
	switch {
	case missingBody:
		s.bodiless[callee] = true
	case judgement == "hottest so far" || strings.HasPrefix(judgement, "too cold"):
		// These depend on the order of a map in the compiler. Its verdict does not.
	default:
		s.refusals[callee] = repetition.Get().ReplaceAllString(judgement, "")
	}
	return ok
}

// verdict reads which callee, if any, is the hottest of those that fit an indirect call.
func (r *reader) verdict(_ sourceLine, text string) bool {
	match := verdict.Get().FindStringSubmatch(text)
	if match == nil {
		return false
	}
	s, ok := r.site(match[1], match[2])
	r.chosen = choice{}
	if callee := match[3]; callee != "" {
		s.chosen = append(s.chosen, callee)
		r.chosen = choice{site: s, callee: callee}
	}
	return ok
}

func (r *reader) devirtualization(_ sourceLine, text string) bool {
	chosen := r.chosen
	r.chosen = choice{}
	switch {
	case strings.HasPrefix(text, "PGO devirtualize considering call "):
		r.seen[partConsidering] = true
		r.considered = r.out.pkg
	case strings.HasPrefix(text, "PGO devirtualizing "):
		// Without a listing, a package has this remark alone.
		if chosen.site != nil {
			chosen.site.devirtualized[chosen.callee] = true
		}
		return chosen.site != nil || r.considered != r.out.pkg
	case strings.HasPrefix(text, "should not PGO devirtualize "):
		if chosen.site != nil {
			_, chosen.site.refusals[chosen.callee], _ = strings.Cut(text, ": ")
		}
	default:
		return false
	}
	return true
}
