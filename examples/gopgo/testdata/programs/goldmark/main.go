// Goldmark profiles the conversion of Markdown: prose, or else tables.
package main

import (
	"io"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"example.com/programs/load"
)

const prose = `## Part @

Some *stressed* and **strong** words, with ` + "`code`" + `, a [link](/page/@ "title") and &amp; an entity.
The paragraph goes on for a second line, and names <b>a tag</b> and a [reference][r@].

- one item
- another, with
  1. a nested list
  2. of two

> A quotation
> of two lines.

    indented code @

[r@]: /target/@

`

const tables = `| Name | Size | State |
|:--|--:|:-:|
| row @ | 12 | ~~old~~ |
| next | 345 | new |
| last | 6 | new |

- [x] task @
- [ ] another

`

func main() {
	converter := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList))
	job := func(text string) func() {
		source := []byte(load.Numbered(text, 200))
		return func() { load.Check(converter.Convert(source, io.Discard)) }
	}
	load.Run(job(prose), job(tables))
}
