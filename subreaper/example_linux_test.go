package subreaper_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/diewith/diewith/subreaper"
)

func Example() {
	// Subscribe before the spawn, or a quick exit could be missed.
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGCHLD)
	if err := subreaper.Enable(); err != nil {
		log.Fatal(err)
	}
	// The shell exits at once, and leaves an orphan.
	cmd := exec.Command("sh", "-c", "(sleep 0.1; exit 3) & exit 1")
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	_ = cmd.Process.Release() // Reap takes the place of cmd.Wait
	for {
		switch change, err := subreaper.Reap(); {
		case errors.Is(err, subreaper.ErrNoChildren):
			fmt.Println("no descendant is left")
			return
		case change.PID == 0:
			<-changed
		default:
			fmt.Println("reaped status", change.Status.ExitStatus())
		}
	}
	// Unordered output:
	// reaped status 1
	// reaped status 3
	// no descendant is left
}
