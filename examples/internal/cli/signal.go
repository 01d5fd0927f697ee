package cli

import (
	"context"
	"os"
	"os/signal"
	"time"
)

// grace is how long a command has to return after a signal. Ending the context
// is what removes a half-written file, so nothing needs the command's own help.
const grace = 400 * time.Millisecond

// Main runs a program, and exits with the status that it returns.
//
// An interrupt, a termination or a hang-up ends the context. The process then
// dies of that signal as soon as run returns, and within half a second if run
// is blocked or busy. Under nohup, a hang-up stays ignored.
func Main(run func(ctx context.Context) (status int)) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, endingSignals()...)
	dirs := new(tempDirs)
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), tempDirsKey{}, dirs))
	finished := make(chan int, 1)
	go func() { finished <- run(ctx) }()

	select {
	case status := <-finished:
		cancel()
		os.Exit(status)
	case received := <-signals:
		cancel()
		select {
		case <-finished:
		case <-time.After(grace):
		}
		dirs.removeForGood()
		die(received)
	}
}
