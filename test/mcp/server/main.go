// Server is a small MCP server for the tests of --sleep. Its arguments are habits:
//
//	listen  connect  unix  watch  spin  churn  hide   work that nobody asked for
//	helper                                            start a child that it never stops
//	stubborn                                          ignore EOF, and report it
//
// It reports "start", "call" and "eof" on descriptor 3, as an actor does. The file
// "tools" in its directory names its tool, and the file "broken" makes it exit 3.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
)

func report(word string) { fmt.Fprintln(reports, word, os.Getpid(), os.Getppid()) }

// The lifeline closes when the test ends.
var reports, lifeline = os.NewFile(3, "reports"), os.NewFile(4, "lifeline")

func main() {
	if _, err := os.Stat("broken"); err == nil {
		os.Exit(3)
	}
	for _, habit := range os.Args[1:] {
		if err := takeUp(habit); err != nil {
			log.Fatalf("%s: %v", habit, err)
		}
	}
	report("start")
	for in := bufio.NewReaderSize(os.Stdin, 64<<10); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			break
		}
		serve(line)
	}
	if report("eof"); slices.Contains(os.Args, "stubborn") {
		_, _ = io.Copy(io.Discard, lifeline)
	}
}

func serve(line []byte) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct {
			// Send is the length of the result, and Stall has it read no more.
			Send  int
			Stall bool
		}
	}
	// A long call has its padding first, and parsing that would only take time.
	const tail = `","id":`
	size := len(line)
	if at := bytes.LastIndex(line, []byte(tail)); size > 1<<20 {
		line = slices.Concat([]byte(`{"method":"tools/call","id":`), line[at+len(tail):])
	}
	if json.Unmarshal(line, &request) != nil || request.ID == nil {
		return
	}
	fmt.Print(`{"jsonrpc":"2.0","result":`)
	switch request.Method {
	case "initialize":
		fmt.Print(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`)
	case "tools/list":
		name, _ := os.ReadFile("tools")
		fmt.Printf(`{"tools":[{"name":%q}]}`, name)
	case "tools/call":
		report("call")
		fmt.Printf(`{"got":%d,"padding":"`, size)
		for padding, left := bytes.Repeat([]byte("x"), 64<<10), request.Params.Send; left > 0; left -= len(padding) {
			_, _ = os.Stdout.Write(padding[:min(left, len(padding))])
		}
		fmt.Print(`"}`)
	default:
		fmt.Print("{}")
	}
	fmt.Printf(`,"id":%s}`+"\n", request.ID)
	if request.Params.Stall {
		_, _ = io.Copy(io.Discard, lifeline)
	}
}
