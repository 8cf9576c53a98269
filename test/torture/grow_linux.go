package main

import (
	"math/rand/v2"
	"strings"
)

// grower writes the actor script of a random tree.
type grower struct {
	random *rand.Rand
	// budget is how many more processes the tree may have.
	budget int
	// hidden allows the shapes that only a subreaper can find.
	hidden bool
	// idle leaves out a first thread that exits, which keeps a server awake.
	idle bool
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (g *grower) chance(percent int) bool { return g.random.IntN(100) < percent }

// process returns a script. bare says that the environment is gone, and with it
// the private ledger that a nested diewith would need.
func (g *grower) process(depth int, bare bool) string {
	var words []string
	add := func(percent int, word string) {
		if g.chance(percent) {
			words = append(words, word)
		}
	}
	add(25, "ignore TERM")
	add(20, "name "+pick(g.random, "%29+R+1+%28", "a%0Ab", "%FF%FE", "+", "%29%29%29"))
	add(10, "on TERM [ detach [ hold ] exit 0 ]")
	add(10, "on TERM [ spawn [ ignore TERM hold ] ]")
	add(10, "on TERM [ forward TERM wait exit 0 ]")
	add(10, "blocker")
	add(5, "crowd 5")
	if g.hidden {
		add(4, "spawn [ hop ]")
	}
	for range g.random.IntN(4) {
		if g.budget > 0 && depth < 6 {
			g.budget--
			words = append(words, g.child(depth+1, bare))
		}
	}
	if !g.idle {
		add(5, "exit-first-thread")
	}
	if depth == 0 {
		return strings.Join(append(words, "say ready line"), " ")
	}
	add(10, "raise STOP")
	// A process that just exits makes its children a double fork.
	return strings.Join(append(words, pick(g.random, "hold", "hold", "hold", "thread [ spawn [ hold ] hold ]", "sleep 5ms", "")), " ")
}

func (g *grower) child(depth int, bare bool) string {
	if g.chance(12) {
		// Most filters finish at EOF. One that stays costs half a second.
		return "filter [ " + pick(g.random, "line", "line", "line", "ignore TERM line", "line sleep 2ms", "line hold") + " ]"
	}
	verb := pick(g.random, "spawn", "spawn", "group", "detach", "daemon", "nest")
	if verb == "daemon" && !g.hidden || verb == "nest" && bare {
		verb = "detach"
	}
	script := verb + " [ " + g.process(depth, bare || verb == "daemon") + " ]"
	if g.chance(15) {
		return "thread [ " + script + " ]"
	}
	return script
}
