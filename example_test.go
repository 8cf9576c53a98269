//go:build linux || darwin || freebsd || openbsd || netbsd

package diewith_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/diewith/diewith"
)

func ExampleStart() {
	diewith.Init() // first in main

	// The shell exits at once. Its sleep would stay for a minute.
	cmd := exec.Command("sh", "-c", "sleep 60 & echo hello; exit 3")
	cmd.Stdout = os.Stdout
	if err := diewith.Start(cmd, diewith.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cmd.Wait())
	// Output:
	// hello
	// exit status 3
}

func ExampleGroup() {
	diewith.Init() // first in main

	var servers diewith.Group
	for _, profile := range []string{"home", "work"} {
		if _, err := servers.Start(exec.Command("sleep", "60"), diewith.Options{Name: "files", Scope: profile}); err != nil {
			log.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	fmt.Println(servers.StopScope(ctx, "work"))
	for _, run := range servers.List() {
		fmt.Println(run.Name, "still runs in", run.Scope)
	}
	fmt.Println(servers.Shutdown(ctx))
	// Output:
	// <nil>
	// files still runs in home
	// <nil>
}

func ExampleGroup_Adopt() {
	diewith.Init() // first in main

	// An SDK has started a server, and gave us no chance to wrap it.
	server := exec.Command("sleep", "61")
	if err := server.Start(); err != nil {
		log.Fatal(err)
	}

	children, err := diewith.Children(os.Getpid(), func(args []string) bool { return slices.Contains(args, "61") })
	if err != nil || len(children) != 1 {
		log.Fatal(children, err)
	}
	var servers diewith.Group
	if _, err := servers.Adopt(children[0], diewith.Options{Name: "files"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(servers.Stop(context.Background(), "", "files"))
	fmt.Println(server.Wait())
	// Output:
	// <nil>
	// signal: terminated
}

func ExampleWithParent() {
	ctx, cancel, err := diewith.WithParent(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	defer cancel()

	select {
	case <-ctx.Done():
		fmt.Println(context.Cause(ctx))
	case <-time.After(time.Millisecond):
		fmt.Println("the work is done")
	}
	// Output: the work is done
}
