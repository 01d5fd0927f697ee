// Mixer writes a CPU profile of package work to standard output.
package main

import (
	"log"
	"os"
	"runtime/pprof"

	"example.com/mixer/work"
)

func main() {
	if err := pprof.StartCPUProfile(os.Stdout); err != nil {
		log.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	log.Print(work.Run(work.Shifter{}, 5_000_000))
}
