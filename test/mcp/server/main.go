// Server is a small MCP server for the tests of --sleep. Its arguments are habits:
//
//	listen  connect  unix  watch  spin  churn  lock  append   work that nobody asked for
//	fsevents                                                  map a file that has that name
//	hide                                                      forbid debugging
//	helper                                                    start a child that it never stops
//	stubborn                                                  ignore EOF, and report it
//	banner                                                    print a line of text first
//	index                                                     be of use only 400 ms after the handshake
//	tempdir                                                   name one in its instructions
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
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"
)

func report(word string) { fmt.Fprintln(reports, word, os.Getpid(), os.Getppid()) }

// The lifeline closes when the test ends.
var reports, lifeline = os.NewFile(3, "reports"), os.NewFile(4, "lifeline")

func has(habit string) bool { return slices.Contains(os.Args, habit) }

// indexing is set from the handshake until the index is ready.
var indexing atomic.Bool

func main() {
	if _, err := os.Stat("broken"); err == nil {
		os.Exit(3)
	}
	for _, habit := range os.Args[1:] {
		if err := takeUp(habit); err != nil {
			log.Fatalf("%s: %v", habit, err)
		}
	}
	if has("banner") {
		fmt.Println("Server running on stdio")
	}
	report("start")
	for in := bufio.NewReaderSize(os.Stdin, 64<<10); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			break
		}
		serve(line)
	}
	report("eof")
	if has("stubborn") {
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
		instructions := ""
		if has("tempdir") {
			instructions = "Results are saved in " + filepath.Join(os.TempDir(), "results-1")
		}
		if has("index") {
			indexing.Store(true)
			time.AfterFunc(400*time.Millisecond, func() { indexing.Store(false) })
		}
		fmt.Printf(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true}},"instructions":%q}`, instructions)
	case "tools/list":
		name, _ := os.ReadFile("tools")
		fmt.Printf(`{"tools":[{"name":%q}]}`, name)
	case "tools/call":
		report("call")
		if indexing.Load() {
			fmt.Print(`"0 hits"`)
			break
		}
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
