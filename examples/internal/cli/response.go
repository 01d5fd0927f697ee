package cli

import (
	"fmt"
	"os"
	"strings"
)

// maxResponseFiles is how many one command line may use, however they nest.
const maxResponseFiles = 1000

// ExpandResponseFiles replaces each "@FILE" by the arguments in that file, which
// may name further ones. "@FILE" is left alone where a file has that very name.
func ExpandResponseFiles(args []string) ([]string, error) {
	e := expander{filesLeft: maxResponseFiles, bytesLeft: maxListSize}
	err := e.expand(args)
	return e.args, err
}

type expander struct {
	args      []string
	filesLeft int
	bytesLeft int64
}

func (e *expander) expand(args []string) error {
	for _, arg := range args {
		path, marked := strings.CutPrefix(arg, "@")
		if !marked || !exists(path) || exists(arg) {
			e.args = append(e.args, arg)
			continue
		}
		text, err := e.read(path)
		if err != nil {
			return fmt.Errorf("%s: %w", Printable(arg), err)
		}
		if err := e.expand(splitWords(text)); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (e *expander) read(path string) (string, error) {
	if e.filesLeft == 0 {
		return "", fmt.Errorf("more than %d response files; does one name itself?", maxResponseFiles)
	}
	e.filesLeft--
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close() //nolint:errcheck // only read
	text, err := readText(f, e.bytesLeft)
	e.bytesLeft -= int64(len(text))
	return text, err
}

// splitWords splits at white space outside quotes, as GCC and LLVM do. A backslash
// makes the next byte literal, except where it is the separator of paths.
func splitWords(text string) (words []string) {
	const backslashEscapes = os.PathSeparator != '\\'
	var word []byte
	var openQuote byte // 0 outside quotes
	endWord := func() {
		if len(word) > 0 {
			words = append(words, string(word))
		}
		word = word[:0]
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case backslashEscapes && c == '\\' && i+1 < len(text):
			i++
			word = append(word, text[i])
		case openQuote != 0 && c == openQuote:
			openQuote = 0
		case openQuote != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			openQuote = c
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
			endWord()
		default:
			word = append(word, c)
		}
	}
	endWord()
	return words
}
