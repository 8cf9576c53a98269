package pdeath_test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/diewith/diewith/pdeath"
)

func ExampleStart() {
	cmd := exec.Command("echo", "this would get SIGKILL if its parent died")
	cmd.Stdout = os.Stdout
	if err := pdeath.Start(cmd, syscall.SIGKILL); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cmd.Wait())
	// Output:
	// this would get SIGKILL if its parent died
	// <nil>
}

func ExampleSet() {
	parent := os.Getppid()
	hints := make(chan os.Signal, 1)
	signal.Notify(hints, syscall.SIGUSR1)
	if err := pdeath.Set(syscall.SIGUSR1); err != nil {
		log.Fatal(err)
	}
	// The signal also comes when a mere thread of the parent exits.
	for os.Getppid() == parent {
		<-hints
	}
	fmt.Println("the parent has died")
}
