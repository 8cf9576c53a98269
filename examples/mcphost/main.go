// Mcphost is an MCP host whose server cannot outlive it.
//
//	go run .                    call a tool of the built-in server
//	go run . COMMAND [ARG...]   call the "echo" tool of another stdio server
//
// It then waits for its stdin to close. Kill it with SIGKILL instead, and the
// server goes too, with all that it started.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/diewith/diewith"
)

func main() {
	diewith.Init()

	run := host
	if len(os.Args) == 2 && os.Args[1] == serveFlag {
		run = serve
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func host(ctx context.Context) error {
	command := os.Args[1:]
	if len(command) == 0 {
		command = []string{os.Args[0], serveFlag}
	}
	server := exec.Command(command[0], command[1:]...)
	server.Stderr = os.Stderr
	// The SDK starts the command and waits for it, as it would any other.
	if err := diewith.Wrap(server, diewith.Options{Name: "echo", Scope: "mcphost"}); err != nil {
		return err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "mcphost", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		return err
	}
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "echo", Arguments: echoInput{Message: "hello"}})
	if err != nil {
		return err
	}
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			fmt.Println(text.Text)
		}
	}
	fmt.Printf("Press Ctrl-D to finish, or run: kill -9 %d\n", os.Getpid())
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	return session.Close()
}
