// Consumer uses the library from a module of its own, which scripts/check-install
// makes. It takes "-- COMMAND", so that scripts/demo can run it in diewith's place.
package main

import (
	"context"
	"log"
	"os"
	"os/exec"
	"syscall"

	"github.com/diewith/diewith"
)

func main() {
	diewith.Init()
	ctx, cancel, err := diewith.WithParent(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	defer cancel()
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := diewith.Start(cmd, diewith.Options{}); err != nil {
		log.Fatal(err)
	}
	<-ctx.Done()
	// The tree must end although its host has no chance to clean up.
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
}
