package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/internal/testing/oracle"
)

func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }

// A sample in the docs is a quotation from a file that the tests compile.
func TestDocsQuoteRealCode(t *testing.T) {
	var sources []string
	for _, text := range filesEnding(t, ".go") {
		sources = append(sources, squeezed(text))
	}
	samples := 0
	for page, text := range filesEnding(t, ".md") {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(text, -1) {
			if samples++; !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, squeezed(block[1])) }) {
				t.Errorf("%s has code that no Go file has:\n%s", page, block[1])
			}
		}
	}
	if samples == 0 {
		t.Error("no samples were found")
	}
}

// anchors returns the link targets of a page's headings, as GitHub makes them.
func anchors(page string) []string {
	punctuation := regexp.MustCompile(`[^\w -]`)
	var found []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		found = append(found, strings.ReplaceAll(words, " ", "-"))
	}
	return found
}

func TestDocsLinks(t *testing.T) {
	root := os.DirFS(oracle.Root(t))
	pages := filesEnding(t, ".md")
	for page, text := range pages {
		if page != "README.md" && !strings.Contains(pages["README.md"], "]("+page+")") {
			t.Errorf("the README does not list %s", page)
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := filepath.ToSlash(filepath.Join(filepath.Dir(page), link[1]))
			if link[1] == "" {
				target = page
			}
			_, err := fs.Stat(root, target)
			if err != nil || link[2] != "" && !slices.Contains(anchors(pages[target]), link[2]) {
				t.Errorf("%s has the broken link %s", page, link[0])
			}
		}
	}
}

// A user has only the checkout. The pages that say how figures are measured, and how
// tests are run, are the only ones that may lean on the outside corpus.
func TestDocsGuidesNeedNoCorpus(t *testing.T) {
	mayUseCorpus := []string{"CONTRIBUTING.md", "docs/accuracy.md", "docs/performance.md"}
	corpusPath := regexp.MustCompile(`\.\./shared|\bcorpus/|\bscore-(real-programs|layout)\b`)
	for page, text := range filesEnding(t, ".md") {
		if found := corpusPath.FindString(text); found != "" && !slices.Contains(mayUseCorpus, page) {
			t.Errorf("%s needs the outside corpus: it has %q", page, found)
		}
	}
}
