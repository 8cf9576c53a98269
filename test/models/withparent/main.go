// Withparent reports "ready", and then "orphaned" once diewith.WithParent says so.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/diewith/diewith"
)

func main() {
	reports := os.NewFile(3, "reports")
	ctx, cancel, err := diewith.WithParent(context.Background())
	if err != nil {
		panic(err)
	}
	defer cancel()
	fmt.Fprintln(reports, "ready", os.Getpid(), os.Getppid())
	<-ctx.Done()
	fmt.Fprintln(reports, "orphaned")
}
