// Mixer writes a CPU profile of package work to standard output.
package main

import (
	"flag"
	"log"
	"os"
	"runtime/pprof"

	"example.com/mixer/work"
)

func main() {
	rounds := flag.Int("rounds", 50_000_000, "how much work to do")
	flag.Parse()
	if err := pprof.StartCPUProfile(os.Stdout); err != nil {
		log.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	log.Print(work.Run(work.Shifter{}, *rounds))
}
