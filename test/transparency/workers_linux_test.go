package transparency

import (
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// feeder starts its third and later arguments, and keeps the other ends of their
// stdin and stdout. The first two say whether each is a "pipe" or a "socket"; "closed"
// is a pipe whose end it does not keep. It exits at a line on its own stdin.
const feeder = `import os, socket, subprocess, sys
ends = [[s.detach() for s in socket.socketpair()] if kind == "socket" else os.pipe() for kind in sys.argv[1:3]]
subprocess.Popen(sys.argv[3:], stdin=ends[0][0], stdout=ends[1][1], close_fds=False)
os.close(ends[0][0]), os.close(ends[1][1])
if sys.argv[1] == "closed": os.close(ends[0][1])
os.write(3, b"feeding\n"), input(), os._exit(4)`

// With this grace period, a worker that was taken for a filter would wait half an hour.
func TestWorkerGetsSIGTERMLikeAnyOtherChild(t *testing.T) {
	requirePipes(t)
	type run struct {
		stdin, stdout string
		worker        []string
		// inside keeps the feeder alive at the start of the stop.
		inside bool
	}
	forEach(t, map[string]run{
		"pipes":                 {"pipe", "pipe", act(obedient), false},
		"sockets":               {"socket", "socket", act(obedient), false},
		"behind a shell":        {"socket", "socket", shell(`"$@"; :`, act(obedient)...), false},
		"live feeder, pipes":    {"pipe", "pipe", act(obedient), true},
		"live feeder, sockets":  {"socket", "socket", act(obedient), true},
		"live feeder, one each": {"pipe", "socket", act(obedient), true},
		"input has ended":       {"closed", "pipe", act(obedient), true},
	}, func(t *testing.T, b *testbed.Bed, c run) {
		command := testbed.Python(t, feeder, append([]string{c.stdin, c.stdout}, c.worker...)...)
		if c.inside {
			command = act("launch hold", command...)
		}
		p := b.Start(wrap("--grace 1h", command...)...)
		p.Expect("ready")
		p.Expect("feeding")
		if c.inside {
			p.Signal(syscall.SIGTERM)
		} else {
			p.Send("")
		}
		p.Finish()
		p.Expect("asked")
	})
}

func TestCoprocessIsAWorker(t *testing.T) {
	requirePipes(t)
	b := newBed(t)
	p := b.Start(wrap("--grace 1h", bash(t, `coproc "$@"; read line; exit 4`, act(obedient)...)...)...)
	p.Expect("ready")
	p.Send("")
	b.WantExit(p.Finish(), 4, "ended")
	p.WantReports("asked")
}

// The worker's output goes back through the filter. The filter's own goes to a process
// that does not feed it.
func TestWorkerIsAskedWhileItsFilterFinishes(t *testing.T) {
	requirePipes(t)
	const filter = `{ echo ready >&3; read -r line; cat; sleep 0.2; echo "$line" >log; }`
	type run struct{ kind, script string }
	forEach(t, map[string]run{
		"pipeline, pipes":   {"pipe", `{ echo last; exec "$@"; } | ` + filter},
		"pipeline, sockets": {"socket", `{ echo last; exec "$@"; } | ` + filter},
		"substitution":      {"pipe", `exec > >(` + filter + `); echo last; exec "$@"`},
	}, func(t *testing.T, b *testbed.Bed, c run) {
		worker := bash(t, c.script, act(obedient)...)
		p := b.Start(wrap("--grace 1h", testbed.Python(t, feeder, append([]string{c.kind, c.kind}, worker...)...)...)...)
		p.ExpectN("ready", 2)
		p.Send("")
		b.WantExit(p.Finish(), 4)
		b.WantFile("log", "last\n")
	})
}

// ksh builds its pipelines from sockets, and so does Node.
func TestFilterBetweenTwoSocketsStillFinishes(t *testing.T) {
	requirePipes(t)
	const program = `import socket, subprocess
(ours, input), (output, last) = socket.socketpair(), socket.socketpair()
subprocess.Popen("sort | { sleep 0.2; cat; }", shell=True, stdin=input, stdout=output)
subprocess.Popen("cat >log", shell=True, stdin=last)
ours.send(b"last\n")`
	b := newBed(t)
	b.WantSilentExit(b.Run(wrap("--grace 1h", testbed.Python(t, program)...)...), 0)
	b.WantFile("log", "last\n")
}
