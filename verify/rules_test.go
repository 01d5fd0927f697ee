package verify_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/branchweight"
	"github.com/pgokit/pgokit/internal/testing/oracle"
	"github.com/pgokit/pgokit/serialize"
	"github.com/pgokit/pgokit/serialize/llvmir"
	"github.com/pgokit/pgokit/verify"
)

// A documentedRule is one section of docs/rules.md.
type documentedRule struct {
	name, prose    string
	notation       string // what the example is written in
	release        int
	failing, fixed string
}

var ruleSection = regexp.MustCompile("(?s)\n### (\\S+)\n(.*?)```diff (\\w+) ?(\\d*)\n(.*?)```")

func documentedRules(t *testing.T) (rules []documentedRule) {
	page := strings.ReplaceAll(string(oracle.ReadFile(t, "../docs/rules.md")), "\r", "")
	for _, match := range ruleSection.FindAllStringSubmatch(page, -1) {
		rule := documentedRule{name: match[1], prose: match[2], notation: match[3]}
		rule.release, _ = strconv.Atoi(match[4])
		for line := range strings.Lines(match[5]) {
			if line[0] != '+' {
				rule.failing += line[len("- "):]
			}
			if line[0] != '-' {
				rule.fixed += line[len("+ "):]
			}
		}
		rules = append(rules, rule)
	}
	return rules
}

func TestEveryRuleIsDocumented(t *testing.T) {
	var declared, documented []string
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && strings.HasPrefix(spec.Names[0].Name, "Rule") {
				declared = append(declared, strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`))
			}
		}
	}
	for _, rule := range documentedRules(t) {
		documented = append(documented, rule.name)
	}
	slices.Sort(declared)
	slices.Sort(documented)
	if diff := cmp.Diff(declared, documented); diff != "" || len(declared) == 0 {
		t.Errorf("the rules of the code (-) and of docs/rules.md (+) differ:\n%s", diff)
	}
}

func TestDocumentedExamples(t *testing.T) {
	for _, rule := range documentedRules(t) {
		t.Run(rule.name, func(t *testing.T) {
			found := rule.check(t, rule.failing)
			if len(found) != 1 || string(found[0].Rule) != rule.name {
				t.Fatalf("the example gives %v", found)
			}
			if !strings.Contains(strings.ToLower(rule.prose), string(found[0].Severity)) || !strings.Contains(found[0].Message, "; expected ") {
				t.Errorf("the page lacks the severity, or the message what was expected: %v", found[0])
			}
			verify.Assert(t, rule.check(t, rule.fixed))
		})
	}
}

func TestDocumentedExamplesAgainstLLVM(t *testing.T) {
	for _, rule := range documentedRules(t) {
		if rule.notation != "ir" {
			continue
		}
		for _, example := range []string{rule.failing, rule.fixed} {
			_, stderr, err := oracle.Try(t, "llvm-as-22", "-disable-output", oracle.TempFile(t, "m.ll", module(example)))
			if verify.HasErrors(rule.check(t, example)) != (err != nil) || strings.Contains(string(stderr), ": error: ") {
				t.Errorf("%s: LLVM says %v: %s", example, err, stderr)
			}
		}
	}
}

// module puts an example that is one instruction into a function.
func module(example string) string {
	switch {
	case strings.HasPrefix(example, "define") || strings.HasPrefix(example, "!"):
		return example
	case strings.HasPrefix(example, "call"):
		example += "ret void\n"
	}
	return "define void @f(i1 %c, i32 %x, ptr %p) {\n" + example + "a: ret void\nb: ret void\n}\n"
}

func (rule documentedRule) check(t *testing.T, example string) []verify.Diagnostic {
	opts := &verify.Options{LLVM: rule.release}
	switch rule.notation {
	case "ir":
		m, err := llvmir.Read(strings.NewReader(module(example)), nil)
		if err != nil {
			t.Fatal(err)
		}
		return m.Verify(opts)
	case "profile":
		p, err := serialize.Read(strings.NewReader(example), nil)
		if err != nil {
			t.Fatal(err)
		}
		return verify.Profile(p, opts)
	case "hint":
		return verify.Misexpect(branchweight.ExpectedNode(numbersAfter[uint32]("expected", example)), numbersAfter[uint32]("measured", example), opts)
	case "flow":
		var successors [][]int
		var blocks []uint64
		var edges [][]uint64
		for line := range strings.Lines(example) {
			successors = append(successors, numbersAfter[int]("to", line))
			blocks = append(blocks, numbersAfter[uint64]("count", line)...)
			edges = append(edges, numbersAfter[uint64]("edges", line))
		}
		return verify.Flow(graph(t, successors), blocks, edges, opts)
	}
	t.Fatalf("unknown notation %q", rule.notation)
	return nil
}

func numbersAfter[N int | uint32 | uint64](keyword, text string) (numbers []N) {
	_, rest, _ := strings.Cut(text, keyword)
	for word := range strings.FieldsSeq(rest) {
		n, err := strconv.Atoi(word)
		if err != nil {
			break
		}
		numbers = append(numbers, N(n))
	}
	return numbers
}
