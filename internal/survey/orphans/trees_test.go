package orphans

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/sys/peers"
)

type fds = map[int]peers.End

func TestVerdicts(t *testing.T) {
	in, out, errors := reads(1), writes(2), writes(3)
	var (
		three    = fds{0: in, 1: out, 2: errors}
		noInput  = fds{1: out, 2: errors}
		shell    = inhabitant{streams: three}
		liveHost = inhabitant{launcher: true, private: fds{5: writes(1), 6: reads(2), 7: reads(3)}}
		// A server holds the far ends of what it gives a child.
		server    = inhabitant{streams: three, private: fds{5: socket(10), 6: socket(12)}}
		toTee     = fds{0: in, 1: writes(50)}
		tee       = fds{0: reads(50), 1: out}
		fedByGone = fds{0: reads(50), 1: out}
	)
	for _, c := range []struct {
		name string
		world
		want, reason string
	}{
		{"both streams lost", world{1: shell}, "abandoned [1]", "stdin has no writer"},
		{"a live host", world{1: shell, 9: liveHost}, "detached [1]", "nothing shows"},
		{"no input", world{1: {streams: noInput}}, "suspect [1]", "stdout has no reader"},
		{"input used up", world{1: {streams: fds{0: in}}}, "detached [1]", ""},
		{"input used up, on two descriptors", world{1: {streams: fds{0: in, 7: in}}}, "detached [1]", ""},
		{"a closed terminal", world{1: {streams: fds{0: closedTerminal, 1: closedTerminal}}}, "suspect [1]", "terminal has closed"},
		{"disowned", world{1: {streams: fds{0: closedTerminal, 2: closedTerminal}}}, "detached [1]", ""},
		{"nohup on lost streams", world{1: {streams: three, nohup: true}}, "suspect [1]", "nohup"},
		{"nohup before Node", world{1: {streams: three, starter: "nohup"}}, "suspect [1]", "started by nohup"},
		{"nohup before Node, under a shell", world{1: shell, 2: {parent: 1, streams: three, starter: "nohup"}}, "abandoned [1], suspect [2]", "nohup"},
		{"setsid", world{1: {streams: three, starter: "setsid", group: 1, session: 1}}, "suspect [1]", "started by setsid"},
		{"the server of a host under setsid", world{1: {streams: three, starter: "setsid"}}, "abandoned [1]", ""},
		{"nohup with no input", world{1: {streams: fds{1: out, 2: out}, nohup: true}}, "detached [1]", ""},
		{"hidden", world{1: {hidden: true}}, "detached [1]", "hides"},
		{"serving", world{1: {streams: three, serving: true}}, "suspect [1]", "serving a client"},
		{"in a live run", world{1: {streams: three, kept: true}}, "suspect [1]", "live run"},

		{"stderr lost", world{1: {streams: fds{2: errors}}}, "suspect [1]", "stderr has no reader"},
		{"another stream lost", world{1: {streams: fds{4: socket(10)}}}, "suspect [1]", "descriptor 4"},
		{"a stream of its own lost", world{1: {private: fds{4: socket(10)}}}, "detached [1]", ""},
		{"a deleted directory", world{1: {deleted: true}}, "suspect [1]", "directory has been deleted"},
		{"an agent's", world{1: {agent: "Codex"}}, "suspect [1]", "shell of Codex"},
		{"an agent's, by its child", world{1: {}, 2: {parent: 1, agent: "Codex"}}, "suspect [1 2]", "shell of Codex"},
		{"a terminal with an agent in it", world{1: {}, 2: {parent: 1, session: 2, agent: "Codex"}}, "detached [1 2]", ""},
		{"all weak evidence at once", world{1: {streams: noInput, deleted: true, agent: "Codex"}}, "suspect [1]", "Codex"},

		{"a foreground child", world{1: shell, 2: {parent: 1, streams: three}}, "abandoned [1 2]", ""},
		{"a background child", world{1: shell, 2: {parent: 1, streams: noInput}}, "abandoned [1], suspect [2]", "it was started by"},
		{"a child on files", world{1: shell, 2: {parent: 1}, 3: {parent: 2}}, "abandoned [1], detached [2 3]", ""},
		{"a child that shares only stdin", world{1: shell, 2: {parent: 1, streams: fds{0: in}}}, "abandoned [1], detached [2]", ""},
		{"a nohup child", world{1: shell, 2: {parent: 1, streams: three, nohup: true}}, "abandoned [1], suspect [2]", "nohup"},
		{"a child with lost streams of its own", world{1: shell, 2: {parent: 1, streams: fedByGone}}, "abandoned [1], suspect [2]", ""},
		{"a browser on pipes", world{1: server, 2: {parent: 1, session: 2, group: 2, streams: fds{1: socket(11), 3: socket(13)}}}, "abandoned [1 2]", ""},
		{"a daemon that it is a client of", world{1: server, 2: {parent: 1, private: fds{5: socket(11)}}}, "abandoned [1], detached [2]", ""},
		{"a sandboxed child", world{1: shell, 2: {parent: 1, hidden: true}}, "abandoned [1 2]", ""},
		{"a hidden job", world{1: shell, 2: {parent: 1, hidden: true, background: true}, 3: {parent: 1, hidden: true, group: 3}}, "abandoned [1], detached [2], detached [3]", ""},
		{"a nohup child of a suspect", world{1: {streams: noInput}, 2: {parent: 1}, 3: {parent: 1, nohup: true}}, "suspect [1 2]", ""},

		{"a pipeline", world{1: {streams: toTee}, 2: {streams: tee}}, "abandoned [1 2]", ""},
		{"a pipeline into a child", world{1: {streams: toTee}, 2: {parent: 1, streams: tee}}, "abandoned [1 2]", ""},
		{"a pipeline under a shell", world{1: shell, 2: {parent: 1, streams: toTee}, 3: {parent: 1, streams: tee}}, "abandoned [1 2 3]", ""},
		{"a pipeline with a live host", world{1: {streams: toTee}, 2: {streams: tee}, 9: liveHost}, "detached [1 2]", ""},
		{"a pipeline into a file", world{1: {streams: toTee}, 2: {streams: fds{0: reads(50)}}}, "detached [1 2]", ""},
		{"a pipeline with no input", world{1: {streams: fds{1: writes(50)}}, 2: {streams: tee}}, "suspect [1 2]", ""},
		{"a nohup pipeline", world{1: shell, 2: {parent: 1, nohup: true, streams: fds{1: writes(50)}}, 3: {parent: 1, streams: tee}}, "abandoned [1], detached [2 3]", ""},
		{"a background pipeline that hides nohup", world{1: shell, 2: {parent: 1, streams: toTee}, 3: {parent: 1, background: true, streams: tee}}, "abandoned [1], suspect [2 3]", ""},
		{"a background pipeline", world{1: {background: true, streams: toTee}, 2: {background: true, streams: tee}}, "suspect [1 2]", "background"},
		{"the last stage, with no stderr", world{1: {streams: fedByGone}}, "suspect [1]", "stdout has no reader"},
		{"the last stage, under timeout", world{1: {streams: fedByGone, group: 1}}, "suspect [1]", "stdout has no reader"},
		{"a server in a session of its own, whatever its pipes", world{1: {streams: fedByGone, group: 1, session: 1}}, "abandoned [1]", ""},
		{"a nohup job that shares a log", world{1: {streams: toTee}, 2: {parent: 1, streams: tee}, 3: {parent: 1, nohup: true, streams: toTee}}, "suspect [1 2 3]", ""},
		{"two that feed each other", world{1: {streams: toTee}, 2: {streams: fds{0: reads(50), 1: writes(1)}}}, "detached [1 2]", ""},
		{"the last stage of a background job", world{1: {streams: fedByGone, background: true}}, "suspect [1]", "stdout has no reader"},
		{"the last stage, on a host's socket", world{1: {streams: fds{0: reads(50), 1: socket(10)}}}, "suspect [1]", "stdout has no reader"},
		{"the last stage, beside a host's two pipes", world{1: {streams: fds{0: reads(50), 1: out, 2: errors}}}, "suspect [1]", "stdout has no reader"},
		{"the same, made on another processor", world{1: {streams: fds{0: reads(1000), 1: writes(1030), 2: writes(1031)}}}, "suspect [1]", "stdout has no reader"},
		{"pipes from two batches of numbers", world{1: {streams: fds{0: reads(1024), 1: writes(4097), 2: writes(4098)}}}, "abandoned [1]", ""},
		{"the server of a background job", world{1: {streams: three, background: true}}, "abandoned [1]", ""},

		{"a child that is serving", world{1: shell, 2: {parent: 1, streams: three, serving: true}}, "suspect [1 2]", "serving"},
		{"a job that is serving", world{1: shell, 2: {parent: 1, group: 2, streams: three, serving: true}}, "abandoned [1], suspect [2]", "serving"},
		{"a worker that is serving", world{1: server, 2: {parent: 1, group: 2, streams: fds{1: socket(11)}, serving: true}}, "suspect [1 2]", "serving"},
		{"the helper of what is serving", world{1: {streams: three, serving: true}, 2: shell}, "suspect [1], suspect [2]", "shares its stdout"},
		{"the shell that started what is serving", world{1: shell, 2: {streams: three, serving: true}}, "abandoned [1], suspect [2]", ""},
	} {
		var got, reasons []string
		for _, tree := range judge(c.evidence()) {
			got, reasons = append(got, fmt.Sprint(tree.State, " ", tree.PIDs())), append(reasons, tree.Reasons...)
		}
		if strings.Join(got, ", ") != c.want || !strings.Contains(strings.Join(reasons, "\n"), c.reason) {
			t.Errorf("%s: got %v for %q, want %s for %q", c.name, got, reasons, c.want, c.reason)
		}
	}
}

// randomWorld grows a tree from a process whose launcher has died, as shells and
// programs do: by inheriting, redirecting, piping and detaching.
func randomWorld(r *rand.Rand) world {
	last := uint64(100)
	newEnd := func(fd int) peers.End {
		last += 100
		if r.IntN(2) == 0 {
			return socket(last)
		} else if fd == stdin {
			return reads(last)
		}
		return writes(last)
	}
	w := world{1: {streams: fds{0: socket(2), 1: socket(4), 2: socket(6)}, private: fds{}}}
	if r.IntN(2) == 0 {
		w[1] = inhabitant{streams: fds{0: reads(1), 1: writes(2), 2: writes(3)}, private: fds{}}
	}
	for pid, size := 2, 2+r.IntN(8); pid <= size; pid++ {
		parentPID := 1 + r.IntN(pid-1)
		parent := w[parentPID]
		child := parent
		child.parent, child.streams, child.private, child.serving = parentPID, maps.Clone(parent.streams), fds{}, r.IntN(12) == 0
		child.nohup = r.IntN(10) == 0 || parent.nohup && r.IntN(2) == 0
		child.background = parent.background != (r.IntN(6) == 0)
		if kind := r.IntN(6); kind == 0 {
			child.group, child.session = pid, pid
		} else if kind == 1 {
			child.group = pid
		}
		for fd := range 4 {
			switch end, previous := newEnd(fd), w[pid-1]; r.IntN(12) {
			case 0, 1:
				delete(child.streams, fd)
			case 2:
				child.streams[fd], parent.private[4*pid+fd] = end, opposite(end)
			case 3: // whoever was at its other end has exited
				child.streams[fd] = end
			case 4:
				if fd == stdin && pid > 2 {
					previous.streams[stdout], child.streams[stdin] = writes(last), reads(last)
				}
			}
		}
		w[pid] = child
	}
	return w
}

func treesByPID(w world) map[int]*Tree {
	byPID := map[int]*Tree{}
	for _, tree := range judge(w.evidence()) {
		for _, pid := range tree.PIDs() {
			byPID[pid] = tree
		}
	}
	return byPID
}

// The one exception is what talks to the tree, as a browser on Playwright's pipes
// does. That loses its purpose with the tree, and would then be listed.
func TestNothingGoesWithAParentThatWouldHaveOutlivedIt(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(2000) {
		w := randomWorld(rand.New(rand.NewPCG(seed, 0)))
		trees := treesByPID(w)
		for pid, p := range w {
			tree := trees[pid]
			if pid != 1 && tree != nil && tree.Root().PID == pid && tree.State == Abandoned {
				t.Fatalf("seed %d: %d is abandoned on its own, though its parent lives: %+v", seed, pid, w)
			}
			if pid == 1 || tree == nil || tree.State != Abandoned {
				seen["left"]++
				continue
			}
			if p.nohup || p.serving {
				t.Fatalf("seed %d: %d is ended, though it is meant to stay: %+v", seed, pid, w)
			}
			if outcome := w.hadItsParentGone(pid, tree.PIDs()); outcome == "" {
				t.Fatalf("seed %d: %d is ended with its parent, and would have outlived it: %+v", seed, pid, w)
			} else {
				seen[outcome]++
			}
		}
	}
	for _, outcome := range []string{"left", "abandoned", "talks", "stage"} {
		if seen[outcome] < 100 {
			t.Errorf("too few of the processes were %q: %v", outcome, seen)
		}
	}
}

// hadItsParentGone says what justifies ending a process with a tree, or returns "".
func (w world) hadItsParentGone(pid int, tree []int) string {
	p, talks := w[pid], false
	for _, other := range tree {
		if other == pid {
			continue
		}
		joins := func(ours, theirs int) bool {
			return p.streams[ours].HasPeer() && opposite(p.streams[ours]) == w[other].streams[theirs]
		}
		if joins(stdout, stdin) || joins(stdin, stdout) {
			return "stage"
		}
		talks = talks || !w.descends(other, pid) && slices.ContainsFunc(p.holds(), func(end peers.End) bool { return slices.Contains(w[other].holds(), opposite(end)) })
	}
	if talks {
		others := slices.DeleteFunc(slices.Clone(tree), func(other int) bool { return w.descends(other, pid) })
		for other := range w { // what is left may share their ends
			if !w.descends(other, pid) {
				others = append(others, other)
			}
		}
		if treesByPID(w.without(others...))[pid].State == Detached {
			return ""
		}
		return "talks"
	}
	// Sharing a stdout with what is in use is a doubt about who started it, and here that is known.
	alone := treesByPID(w.without(p.parent))[pid]
	if alone != nil && (alone.State == Abandoned || strings.Contains(alone.Reasons[len(alone.Reasons)-1], "shares its stdout")) {
		return "abandoned"
	}
	return ""
}

// descends is also true of the ancestor itself.
func (w world) descends(pid, ancestor int) bool {
	for pid > ancestor {
		pid = w[pid].parent
	}
	return pid == ancestor
}
