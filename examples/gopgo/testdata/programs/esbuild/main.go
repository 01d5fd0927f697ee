// Esbuild profiles minifying: JavaScript, or else CSS.
package main

import (
	"log"

	"github.com/evanw/esbuild/pkg/api"

	"example.com/programs/load"
)

const script = `export class Queue@ {
  constructor(limit = @) { this.items = []; this.limit = limit }
  push(item) { if (this.items.length > this.limit && !item.urgent) throw new Error("full: " + item.name); this.items.push(item) }
  async drain(handle) { for (const { name, ...rest } of this.items) await handle(name ?? "none", rest?.size * 2 + 1) }
}
export function total@(rows) { let sum = 0; for (let i = 0; i < rows.length; i++) sum += rows[i].map(x => x * @).length; return sum }
`

const styles = `.card-@ > a:hover, #box-@ .title { color: #ff0000; margin: 0px 0px 4px 4px; width: calc(100% - @px) }
.list-@ li:nth-child(2n+1) { background: rgba(0, 0, 0, 0.5); font: bold 12px "Helvetica", sans-serif }
`

func main() {
	job := func(text string, loader api.Loader) func() {
		source := load.Numbered(text, 200)
		options := api.TransformOptions{Loader: loader, MinifyWhitespace: true, MinifyIdentifiers: true, MinifySyntax: true}
		return func() {
			if problems := api.Transform(source, options).Errors; len(problems) > 0 {
				log.Fatal(problems[0].Text)
			}
		}
	}
	load.Run(job(script, api.LoaderJS), job(styles, api.LoaderCSS))
}
