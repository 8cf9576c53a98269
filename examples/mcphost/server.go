package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const serveFlag = "--serve"

type echoInput struct {
	Message string `json:"message"`
}

// serve is a careless server: each call starts a helper that it never stops.
func serve(ctx context.Context) error {
	server := mcp.NewServer(&mcp.Implementation{Name: "echo", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "echo"}, echo)
	return server.Run(ctx, &mcp.StdioTransport{})
}

func echo(_ context.Context, _ *mcp.CallToolRequest, input echoInput) (*mcp.CallToolResult, any, error) {
	helper := exec.Command("sleep", "120")
	helper.Stderr = os.Stderr
	if err := helper.Start(); err != nil {
		return nil, nil, err
	}
	text := fmt.Sprintf("%s from server %d, which has started helper %d", input.Message, os.Getpid(), helper.Process.Pid)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
}
