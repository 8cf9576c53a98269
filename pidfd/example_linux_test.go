package pidfd_test

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"syscall"

	"github.com/diewith/diewith/pidfd"
)

func Example() {
	cmd := exec.Command("sleep", "60")
	if err := cmd.Start(); err != nil {
		log.Fatal(err)
	}
	handle, err := pidfd.Open(cmd.Process.Pid)
	if err != nil {
		log.Fatal(err)
	}
	_ = handle.Signal(syscall.SIGTERM)
	fmt.Println("waited:", handle.Wait(context.Background()))
	fmt.Println(cmd.Wait())

	// The number may be anyone's by now. The handle is not.
	fmt.Println(handle.Signal(syscall.SIGKILL))
	_ = handle.Close()
	// Output:
	// waited: <nil>
	// signal: terminated
	// pidfd_send_signal: no such process (os: process already finished)
}
