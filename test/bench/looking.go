//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// fiveAgents each have two servers and two jobs.
const fiveAgents = `
agent='server() { coproc { exec cat; }; } 2>/dev/null; server; server; for job in 1 2; do setsid sh -c "cat; :" <&3 >/dev/null & done; read -r line <&3'
for name in claude codex gemini opencode nvim; do (exec -a $name bash -c "$agent" >/dev/null) & done
echo ready; wait`

// agents times ps --tree beside agents that were never wrapped.
func (b *bench) agents() error {
	var first results
	for _, processes := range []int{scaled(b, 1000), scaled(b, 10000)} {
		var times results
		err := b.amongStrangers(processes, func() error {
			return amongStarted([]string{"bash", "-c", fiveAgents}, func(*exec.Cmd, string) (err error) {
				times, _, err = b.costsOf(b.builds(), 10, "5 agents, 20 jobs", "ps", "--tree")
				return err
			})
		})
		if err != nil {
			return err
		}
		r := row{
			table: scaleTable, label: fmt.Sprintf("`ps --tree` among %s processes, with five agents", thousands(processes)),
			unit: inMilliseconds, columns: b.builds(), results: times, target: withinSeconds(0.1),
		}
		if first != nil {
			r.target = withinOwn(10*linearSlack, "that among a tenth (linear)", first)
		}
		first = times
		b.report(r)
	}
	return nil
}

// costsOf runs a subcommand of each wrapper, whose output must have a phrase.
func (b *bench) costsOf(columns []wrapper, rounds int, phrase string, args ...string) (times, memory results, err error) {
	memory = results{}
	times, err = inTurns(rounds, columns, func(w wrapper) (samples, error) {
		took, err := b.costOf(append([]string{w.path()}, args...)...)
		if err == nil && !strings.Contains(took.stdout, phrase) {
			err = fmt.Errorf("%q does not say %q:\n%.1000s", args, phrase, took.stdout)
		}
		memory.add(results{w.name: {took.memory}})
		return seconds(took.time), err
	})
	return times, memory, err
}

// These start 100 jobs that lose their parent, and look like a dead agent's.
const (
	longLines = `
import os, subprocess
for _ in range(100):
    subprocess.Popen(["sh", "-c", "setsid -f sh -c 'read -r line <&3' \"$@\"", "sh"] + ["word " * 20000] * 10,
        pass_fds=[3], stdout=subprocess.DEVNULL, env={**os.environ, "CLAUDECODE": "1"}).wait()
print("ready", flush=True)
os.read(3, 1)`
	sharedSockets = `
import os, resource, socket, subprocess
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
sockets = [end for _ in range(500) for end in socket.socketpair()]
for _ in range(100):
    subprocess.Popen(["sh", "-c", "setsid -f sh -c 'read -r line <&3'"],
        pass_fds=[3] + [end.fileno() for end in sockets], stdout=subprocess.DEVNULL, env={**os.environ, "CLAUDECODE": "1"}).wait()
print("ready", flush=True)
os.read(3, 1)`
)

// heavy looks at few processes that each have much to read.
func (b *bench) heavy() error {
	for _, c := range []struct {
		script, label string
		limit         float64
		args          []string
	}{
		{longLines, "`ps --tree`, with 100 command lines of 1 MB", 0.3, []string{"ps", "--tree"}},
		{longLines, "`orphans`, with 100 command lines of 1 MB", 0.3, []string{"orphans"}},
		{sharedSockets, "`orphans`, with 100 processes that share 1,000 sockets", 0.5, []string{"orphans"}},
	} {
		// Under a run, ps shows them as its jobs.
		command := b.builds()[0].wrap("python3", "-c", c.script)
		err := amongStarted(command, func(*exec.Cmd, string) error {
			times, memory, err := b.costsOf(b.releases(), 3, "read -r line", c.args...)
			b.report(row{table: scaleTable, label: c.label, unit: inSeconds, columns: b.releases(), results: times, target: withinSeconds(c.limit)})
			peak := row{table: scaleTable, label: "Its peak memory", unit: inMegabytes, columns: b.releases(), results: memory}
			if c.script == longLines {
				peak.target = &target{text: "≤ 30 MB", met: atMost(30e6)}
			}
			b.report(peak)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

const portHolder = `
import os, socket
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
os.read(3, 1)`

// port times the freeing of a port until its holder has exited.
func (b *bench) port() error {
	const fuser, lsof = "fuser -k", "lsof -ti and kill"
	columns := b.builds()
	for i, w := range columns {
		columns[i].prefix = []string{"sh", "-c", `exec "$0" stop --yes --port "$1"`, w.path()}
	}
	columns = append(columns,
		wrapper{name: fuser, prefix: []string{"sh", "-c", `exec fuser -k "$1/tcp"`, "sh"}},
		wrapper{name: lsof, prefix: []string{"sh", "-c", `kill $(lsof -ti "tcp:$1")`, "sh"}})
	return b.amongStrangers(scaled(b, 1000), func() error {
		times, err := inTurns(scaled(b, 20), columns, func(w wrapper) (took samples, _ error) {
			err := amongStarted([]string{"python3", "-c", portHolder}, func(holder *exec.Cmd, port string) error {
				freer, began := exec.Command(w.path(), w.wrap(port)[1:]...), time.Now()
				if err := freer.Start(); err != nil {
					return err
				}
				giveUp := time.AfterFunc(patience, func() { _ = holder.Process.Kill() })
				defer giveUp.Stop()
				_ = holder.Wait() // it dies of a signal
				took = seconds(time.Since(began))
				return freer.Wait()
			})
			return took, err
		})
		for _, peer := range []string{fuser, lsof} {
			b.report(row{table: portTable, label: "Freeing a port among 1,000 processes", unit: inMilliseconds, columns: columns, results: times, target: withinPeer(0.5, peer, times)})
		}
		return err
	})
}
