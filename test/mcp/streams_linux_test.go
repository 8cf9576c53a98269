package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

func TestAHundredMegabytesPassEachWayInBoundedMemory(t *testing.T) {
	const size = 100 << 20
	b := newBed(t)
	h := open(t, b, "--stateless").asleep()
	head, tail := `{"jsonrpc":"2.0","method":"tools/call","padding":"`, fmt.Sprintf(`","id":"long","params":{"send":%d}}`, size)
	_, err := io.WriteString(h.Stdin, head)
	for padding, sent := bytes.Repeat([]byte("x"), 1<<20), 0; sent < size && err == nil; sent += len(padding) {
		_, err = h.Stdin.Write(padding)
	}
	b.Check(err)
	h.Send(tail)

	b.Check(h.pipe.SetReadDeadline(time.Now().Add(2 * b.Patience)))
	var rest []byte
	padding := 0
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = h.out.ReadSlice('\n')
		if n := bytes.Count(part, []byte("x")); n < len(part) {
			rest = append(rest, bytes.ReplaceAll(part, []byte("x"), nil)...)
		}
		padding += bytes.Count(part, []byte("x"))
	}
	want := fmt.Sprintf(`{"jsonrpc":"2.0","result":{"got":%d,"padding":""},"id":"long"}`+"\n", len(head)+size+len(tail)+1)
	if string(rest) != want || padding != size {
		t.Fatalf("got %s with %d bytes of padding (%v), want %s", rest, padding, err, want)
	}
	h.ExpectN("eof", 2) // so the answer was known for one, by the ID at its end

	process, err := procfs.NewProc(h.PID)
	b.Check(err)
	status, err := process.NewStatus()
	b.Check(err)
	if status.VmHWM > size/2 {
		t.Errorf("diewith has held %d MB", status.VmHWM>>20)
	}
}

// fill writes lines until the reader holds them up, and returns how many bytes went.
func (h *host) fill(line string) (written int) {
	h.t.Helper()
	for lines := []byte(strings.Repeat(line+"\n", 4000/len(line))); written < 8<<20; {
		h.bed.Check(h.Stdin.SetWriteDeadline(time.Now().Add(200 * time.Millisecond)))
		n, err := h.Stdin.Write(lines) // whole or not at all, at this size
		written += n
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			h.bed.Check(err)
		} else if activity, _ := proc.ReadActivity(h.PID); !activity.Running { // and so is not just slow
			h.bed.Check(h.Stdin.SetWriteDeadline(time.Time{}))
			return written
		}
	}
	h.t.Fatalf("%d bytes were taken, though nobody reads", written)
	return written
}

func TestAHostThatDoesNotReadIsHeldUpAndLosesNothing(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":"p","method":"ping"}`
	h := open(t, newBed(t), "").asleep()
	for range h.fill(ping) / (len(ping) + 1) {
		h.expect(`"id":"p"`)
	}
	h.ask("tools/call", "got")
}

func TestAStalledStreamHoldsUpNeitherTheOtherNorAStop(t *testing.T) {
	h := open(t, newBed(t), "")
	h.called()
	// The server's answer is far more than the pipes hold, and it reads nothing meanwhile.
	h.request("tools/call", `"send":4000000,"stall":true`)
	h.fill(`{"jsonrpc":"2.0","method":"notifications/progress"}`)
	h.expect(`"id":4`)
	h.Signal(syscall.SIGTERM)
	h.finish(143)
}

func TestAServerThatReadsNothingIsStoppedOnceTheHostHangsUp(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out the five seconds that a server has after EOF")
	}
	requireSleep(t)
	h := open(t, testbed.New(t), "")
	h.request("tools/call", `"stall":true`)
	h.expect("got")
	// This is more than the server's pipe holds, so the EOF cannot reach it.
	h.Send(`{"method":"notifications/progress","params":"` + strings.Repeat("x", 100<<10) + `"}`)
	h.hangUp()
	t.Parallel() // only now, so that other tests run during the wait
	h.finish(143)
}

// It is not parallel: another test's child would hold the pipe open from its fork to its exec.
func TestAHostThatClosesStdoutEndsTheRun(t *testing.T) {
	requireSleep(t)
	h := open(t, testbed.New(t), "").asleep()
	h.bed.Check(h.pipe.Close())
	h.request("ping", "")
	h.finish(0)
}

func TestACallBeforeEOFIsAnswered(t *testing.T) {
	h := open(t, newBed(t), "").asleep()
	h.request("tools/call", "")
	h.hangUp().expect("got")
	h.finish(0)
}
