//go:build linux

package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// idleServers are five popular MCP servers, as npx starts them.
var idleServers = []string{
	"@modelcontextprotocol/server-everything", "@modelcontextprotocol/server-filesystem", "@modelcontextprotocol/server-memory",
	"@modelcontextprotocol/server-sequential-thinking", "@playwright/mcp",
}

// firstCalls has a cheap call for three of them. The second asks for roots as it
// starts, and the first 350 ms later.
var firstCalls = map[string]string{
	idleServers[0]: `{"name":"echo","arguments":{"message":"hello"}}`,
	idleServers[1]: `{"name":"list_allowed_directories","arguments":{}}`,
	idleServers[2]: `{"name":"read_graph","arguments":{}}`,
}

func sleeper(build wrapper, flags ...string) wrapper {
	return wrapper{name: build.name, prefix: slices.Concat([]string{build.path(), "mcp", "run"}, flags, []string{"--"}), ours: true}
}

func (b *bench) sleep() error { return errors.Join(b.asleep(), b.calls(), b.wakes()) }

func (b *bench) reportSleep(label string, u unit, r results, t *target) {
	b.report(row{table: scaleTable, label: label, unit: u, columns: b.builds(), results: r, target: t})
}

func (b *bench) asleep() error {
	window := scaled(b, 10*time.Second)
	direct, sleeping, share, wakeUps := results{}, results{}, results{}, results{}
	for _, build := range b.builds() {
		awake, _, err := b.idleFive(wrapper{}, window)
		if err != nil {
			return err
		}
		asleep, switches, err := b.idleFive(sleeper(build, "--sleep", "2s"), window)
		if err != nil {
			return err
		}
		direct[build.name], sleeping[build.name] = samples{awake}, samples{asleep}
		share[build.name], wakeUps[build.name] = samples{asleep / awake}, samples{switches}
	}
	b.reportSleep("Memory (PSS) of five idle MCP servers, run directly", inKilobytes, direct, nil)
	b.reportSleep("The same, asleep under `mcp run --sleep`", inKilobytes, sleeping, nil)
	b.reportSleep("The second as a share of the first", inPercent, share, &target{text: "≤ 5%", met: atMost(0.05)})
	b.reportSleep(fmt.Sprintf("Wake-ups of the five in %g s, asleep", window.Seconds()), counted, wakeUps, exactly(0))
	return nil
}

// idleFive returns the memory of the five at the end of an idle window, and their
// context switches during it.
func (b *bench) idleFive(w wrapper, window time.Duration) (memory, switches float64, err error) {
	var hosts []*mcpHost
	for _, server := range idleServers {
		h, err := b.connect(w, server)
		if err != nil {
			return 0, 0, err
		}
		defer h.close()
		hosts = append(hosts, h)
	}
	for _, h := range hosts {
		if w.ours {
			err = errors.Join(err, h.awaitSleep())
		}
	}
	count := func() (total float64) {
		for _, h := range hosts {
			for _, pid := range h.tree() {
				threads, listErr := procfs.AllThreads(pid)
				for _, thread := range threads {
					n, readErr := contextSwitches(thread)
					total, err = total+float64(n), errors.Join(err, readErr)
				}
				err = errors.Join(err, listErr)
			}
		}
		return total
	}
	time.Sleep(idleSettling)
	before := count()
	time.Sleep(window)
	switches = count() - before
	for _, h := range hosts {
		for _, pid := range h.tree() {
			size, readErr := pss(pid)
			memory, err = memory+size, errors.Join(err, readErr)
		}
	}
	return memory, switches, err
}

// calls measures under --stateless, where every message is still read.
func (b *bench) calls() error {
	direct, gain := results{}, results{}
	for _, build := range b.builds() {
		var times [2]samples
		var hosts [2]*mcpHost
		for i, w := range []wrapper{{}, sleeper(build, "--sleep", "1h", "--stateless")} {
			h, err := b.connect(w, idleServers[0])
			if err != nil {
				return err
			}
			defer h.close()
			hosts[i] = h
		}
		for call := range 2 * scaled(b, 5000) {
			began := time.Now()
			if err := hosts[call%2].ask("tools/call", firstCalls[idleServers[0]]); err != nil {
				return err
			}
			times[call%2] = append(times[call%2], time.Since(began).Seconds())
		}
		direct[build.name], gain[build.name] = times[0], samples{times[1].median() - times[0].median()}
	}
	b.reportSleep("A call to an MCP server, run directly", inMicroseconds, direct, nil)
	b.reportSleep("What `--sleep` adds to the median call", inMicroseconds, gain, &target{text: "≤ 200 µs", met: atMost(200e-6)})
	return nil
}

func (b *bench) wakes() error {
	for _, server := range slices.Sorted(maps.Keys(firstCalls)) {
		starts, gains := results{}, results{}
		for _, build := range b.builds() {
			for range scaled(b, 5) {
				start, startErr := b.firstCall(wrapper{}, server)
				wake, err := b.firstCall(sleeper(build, "--sleep", "1s"), server)
				if err = errors.Join(startErr, err); err != nil {
					return err
				}
				starts.add(results{build.name: seconds(start)})
				gains.add(results{build.name: seconds(wake - start)})
			}
		}
		b.reportSleep("Starting "+server+" directly, up to its first result", inMilliseconds, starts, nil)
		b.reportSleep("What a wake adds to that", inMilliseconds, gains, &target{text: "≤ 150 ms", met: atMost(0.15)})
	}
	return nil
}

// firstCall times a direct server from its start, and a sleeping one from the call.
func (b *bench) firstCall(w wrapper, server string) (time.Duration, error) {
	began := time.Now()
	h, err := b.connect(w, server)
	if err != nil {
		return 0, err
	}
	defer h.close()
	if w.ours {
		if err := h.awaitSleep(); err != nil {
			return 0, err
		}
		began = time.Now()
	}
	err = h.ask("tools/call", firstCalls[server])
	return time.Since(began), err
}
