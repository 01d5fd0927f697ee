// Package cli is what the example programs share: the edges where a command
// meets its arguments, its files, its terminal and its signals.
//
// A program runs under [Main]. Each command makes an [Opener], which parses its
// flags and opens its inputs. One that merges collects its files in an [Inputs].
// Losses go to a [LossLog], and a name from outside goes through [Printable].
//
// Like the programs, the package uses only the library's public API.
package cli
