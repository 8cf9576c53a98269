package testbed

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// verdict is how a test ended, in the words of go test -v.
type verdict string

const (
	passed  verdict = "PASS"
	skipped verdict = "SKIP"
	failed  verdict = "FAIL"
)

func (v verdict) apply(t *testing.T) {
	t.Helper()
	switch v {
	case passed:
	case skipped:
		t.SkipNow()
	default:
		t.Fail()
	}
}

// mirror repeats here what a test does in another process: its subtests, its output,
// its verdicts and its call of Parallel.
type mirror struct {
	top                    *testing.T
	parallel, wantsToShare bool
	// running holds the subtests that have begun and not ended, parents first.
	running []subtest
}

type subtest struct {
	// name is the other process's name for it.
	name string
	t    *testing.T
	end  func(verdict)
}

// follow runs a command from commandFor, and returns the top-level test's verdict.
func (m *mirror) follow(cmd *exec.Cmd) verdict {
	gate, _ := cmd.StdinPipe() // after a failure, so does Start
	output, _ := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		m.top.Fatalf("start the test's process: %v", err)
	}
	result, speaker := failed, ""
	for lines, err := bufio.NewReader(output), error(nil); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		// Under -test.v=test2json, ^V begins each line that package testing writes itself.
		text, event, _ := strings.Cut(line, "\x16")
		m.print(speaker, text)
		words := append(strings.Fields(event), "", "", "")
		kind, name := strings.TrimSuffix(words[1], ":"), words[2]
		switch ended := words[0] == "---"; {
		case event == "" || name == gateName:
			continue
		case name == m.top.Name() && ended:
			result = verdict(kind)
			_ = gate.Close()
		case name == m.top.Name() && kind == "PAUSE":
			m.awaitTurn()
			_ = gate.Close()
		case ended:
			m.end(name, verdict(kind))
		case name != m.top.Name() && kind == "RUN":
			m.begin(name)
		}
		speaker = name
	}
	for len(m.running) > 0 { // the process has crashed
		m.end(m.running[len(m.running)-1].name, failed)
	}
	if err := cmd.Wait(); err != nil && result != failed {
		m.print("", fmt.Sprintf("after the test, its process failed: %v\n", err))
		return failed
	}
	return result
}

// crowd counts the unfinished subtests of parallel tests. Package testing limits how
// many run at once in one process, and this does so across them.
var crowd struct {
	admitting sync.Mutex
	subtests  atomic.Int64
}

func (m *mirror) awaitTurn() {
	if m.parallel {
		return
	}
	m.parallel = true
	m.top.Parallel()
	crowd.admitting.Lock()
	defer crowd.admitting.Unlock()
	// The first pause lets the test that was admitted last announce its subtests.
	for full := true; full; full = crowd.subtests.Load() >= int64(testsAtOnce()) {
		time.Sleep(5 * time.Millisecond)
	}
}

// innermost returns the running test that has a name, or else the nearest one above it.
func (m *mirror) innermost(name string) subtest {
	found := subtest{name: m.top.Name(), t: m.top}
	for _, test := range m.running {
		if strings.HasPrefix(name+"/", test.name+"/") && len(test.name) > len(found.name) {
			found = test
		}
	}
	return found
}

func (m *mirror) print(speaker, text string) {
	m.wantsToShare = m.wantsToShare || strings.Contains(text, wantsToShare)
	_, _ = io.WriteString(m.innermost(speaker).t.Output(), strings.TrimPrefix(text, "    "))
}

func (m *mirror) begin(name string) {
	parent := m.innermost(name)
	begun, ending, ended := make(chan *testing.T), make(chan verdict), make(chan struct{})
	counted := m.parallel
	go func() {
		defer close(ended)
		if counted {
			crowd.subtests.Add(1)
			defer crowd.subtests.Add(-1)
		}
		parent.t.Run(strings.TrimPrefix(name, parent.name+"/"), func(t *testing.T) {
			begun <- t
			(<-ending).apply(t)
		})
	}()
	select {
	case t := <-begun:
		m.running = append(m.running, subtest{name, t, func(v verdict) { ending <- v; <-ended }})
	case <-ended: // -failfast has left it out
	}
}

func (m *mirror) end(name string, v verdict) {
	for i, test := range m.running {
		if test.name == name {
			m.running = append(m.running[:i], m.running[i+1:]...)
			test.end(v)
			return
		}
	}
}
