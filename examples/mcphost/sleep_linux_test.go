package main

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/test/testbed"
)

func TestTheGoSDKGetsTheResultOfADirectRunFromASleepingServer(t *testing.T) {
	// This module lacks some of the command's dependencies.
	t.Run("build", func(t *testing.T) {
		t.Chdir("../..")
		testbed.Diewith()
	})
	for _, revision := range []string{"2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			b := testbed.New(t)
			// A plain run touches no byte, and ends the helper that the call leaves.
			want := converse(t, b, revision, func() {}, testbed.Diewith(), "-q", "--")
			got := converse(t, b, revision, func() {
				b.Eventually("the server sleeps", func() bool {
					entries, _, _ := ledger.Read([]string{b.Ledger})
					return len(entries) == 1 && entries[0].Sleep != nil && entries[0].Sleep.Asleep
				})
			}, testbed.Diewith(), "mcp", "run", "-q", "--sleep", "100ms", "--")
			if got != want || len(b.Records()) > 0 {
				t.Errorf("got  %s\nwant %s\nand the records %v", got, want, b.Records())
			}
		})
	}
}

// converse lists the tools, pauses, lists them again and calls one. It returns the
// results without their PIDs.
func converse(t *testing.T, b *testbed.Bed, revision string, pause func(), wrapper ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 2*b.Patience)
	defer cancel()
	// With this handler, the client of the newest revision keeps a listen open.
	options := &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {}}
	server := b.Command(slices.Concat(wrapper, []string{testbed.Program("mcphost", "examples/mcphost"), serveFlag})...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).
		Connect(ctx, &mcp.CommandTransport{Command: server}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	b.Check(err)
	defer func() { b.Check(session.Close()) }()
	if spoken := session.InitializeResult().ProtocolVersion; spoken != revision {
		t.Fatalf("the session speaks %s", spoken)
	}
	_, err = session.ListTools(ctx, nil)
	b.Check(err)
	pause()
	tools, err := session.ListTools(ctx, nil)
	b.Check(err)
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "echo", Arguments: echoInput{Message: "hello"}})
	b.Check(err)
	encoded, err := json.Marshal([]any{tools, result})
	b.Check(err)
	if result.IsError {
		t.Fatalf("the call failed: %s", encoded)
	}
	return regexp.MustCompile(`(server|helper) \d+`).ReplaceAllString(string(encoded), "$1")
}
