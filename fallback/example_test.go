//go:build linux || darwin || freebsd || openbsd || netbsd

package fallback_test

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"time"

	"github.com/diewith/diewith/fallback"
)

func Example() {
	// Any process will do; this one lives until its input is closed.
	cat := exec.Command("cat")
	input, err := cat.StdinPipe()
	if err != nil {
		log.Fatal(err)
	}
	if err := cat.Start(); err != nil {
		log.Fatal(err)
	}

	process, err := fallback.Find(cat.Process.Pid)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("gone:", process.Gone())

	_ = input.Close()
	if err := process.Wait(context.Background(), 100*time.Millisecond); err != nil {
		log.Fatal(err)
	}
	fmt.Println("gone:", process.Gone())

	_ = cat.Wait() // Process.Wait does not reap
	// Output:
	// gone: false
	// gone: true
}
