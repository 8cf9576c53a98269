package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/diewith/diewith"
	"github.com/diewith/diewith/test/testbed"
)

func main() {
	diewith.Init()
	var (
		rounds = flag.Int("rounds", 200, "how many rounds to run")
		seed   = flag.Uint64("seed", 1, "what the rounds follow from")
		only   = flag.Int("only", -1, "repeat this one round instead")
		jobs   = flag.Int("jobs", 4, "how many rounds run at once")
	)
	flag.Parse()
	testbed.Supervise(func() int {
		if os.Geteuid() != 0 {
			fmt.Fprintln(os.Stderr, "torture: cgroups and eBPF need root; run it with sudo")
			return 2
		}
		portableDiewith()
		testbed.Diewith()
		testbed.Actor()
		mcpServer()
		if testbed.InNamespace() {
			return torture(*rounds, *seed, *only, *jobs)
		}
		inside := testbed.Isolated(os.Args[1:]...)
		inside.Stdout, inside.Stderr = os.Stdout, os.Stderr
		if err := inside.Run(); err != nil {
			fmt.Fprintln(os.Stderr, "torture:", err)
			return 1
		}
		return 0
	})
}

func portableDiewith() string { return testbed.Program("diewith-portable", "cmd/diewith", "fallback") }

func torture(rounds int, seed uint64, only, jobs int) (code int) {
	var (
		began    = time.Now()
		next     atomic.Int64
		workers  sync.WaitGroup
		mu       sync.Mutex
		failures int
		tally    = map[string]int{}
	)
	wraps := forceWrapping()
	for range jobs {
		workers.Go(func() {
			for number := int(next.Add(1)) - 1; number < rounds; number = int(next.Add(1)) - 1 {
				if only >= 0 {
					number = only
				}
				r := newRound(seed, number)
				faults := testbed.Attempt(r.play)
				mu.Lock()
				tally[r.backend+"/"+r.mode]++
				if len(faults) > 0 {
					failures++
					fmt.Printf("FAIL -seed %d -only %d\n%s\n%s\n\n", seed, number, r, strings.Join(faults, "\n"))
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	for _, setting := range slices.Sorted(maps.Keys(tally)) {
		fmt.Printf("%-16s %d rounds\n", setting, tally[setting])
	}
	fmt.Printf("seed %d, %s, PIDs wrapped round %d times\n", seed, time.Since(began).Round(time.Second), wraps.Load())
	fmt.Printf("torture: %d passed, %d failed\n", rounds-failures, failures)
	return min(failures, 1)
}

// forceWrapping keeps this namespace's PIDs in a narrow range, so that a freed
// one soon goes to a bystander or to another round.
func forceWrapping() *atomic.Int64 {
	const (
		cursor   = "/proc/sys/kernel/ns_last_pid"
		from, to = 100, 500
	)
	var wraps atomic.Int64
	go func() {
		for range time.Tick(15 * time.Millisecond) {
			text, _ := os.ReadFile(cursor)
			if last, _ := strconv.Atoi(strings.TrimSpace(string(text))); last > to {
				if err := os.WriteFile(cursor, []byte(strconv.Itoa(from)), 0); err != nil {
					panic(err)
				}
				wraps.Add(1)
			}
		}
	}()
	return &wraps
}
