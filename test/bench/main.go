//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

// figure is a measurement that can be asked for by name.
type figure struct {
	name, about string
	measure     func(*bench) error
}

var figures = []figure{
	{"cases", "which of the 40 cases each wrapper passes", (*bench).cases},
	{"stop", "launcher's SIGKILL to a one-process tree gone", (*bench).stopOne},
	{"group", "the same, 1,000 processes in one group", (*bench).stopGroup},
	{"sessions", "the same, 1,000 in a session each", (*bench).stopSessions},
	{"huge", "the same, 10,000, and whether that is linear", (*bench).stopHuge},
	{"shapes", "1,000 in other shapes and beside a busy core, until all are reaped", (*bench).shapes},
	{"start", "running /bin/true, also as PID 1", (*bench).startUp},
	{"memory", "PSS per tree, with 50 trees running", (*bench).memory},
	{"idle", "wake-ups in 10 idle seconds", (*bench).idle},
	{"orphans", "reaping 10,000 orphans as PID 1", (*bench).orphans},
	{"million", "the keeper's memory while a million orphans are reaped", (*bench).million},
	{"signal", "forwarding a signal as PID 1", (*bench).signal},
	{"guard", "the guard's PSS per tree, with 100 trees", (*bench).guard},
	{"crowd", "a stop among 10,000 unrelated processes", (*bench).crowd},
	{"ps", "listing 1,000 trees against 100", (*bench).ps},
	{"sweep", "ending 1,000 orphaned trees that ignore SIGTERM", (*bench).sweep},
	{"herd", "ending 1,000 runs at once that all need SIGKILL", (*bench).herd},
	{"leftovers", "`orphans` among 10,000 processes against 1,000", (*bench).leftovers},
	{"clearing", "`orphans --end` of 5,000 leftovers that all need SIGKILL", (*bench).clearing},
	{"live", "a refresh of `ps --live` among 5,000 processes, against top", (*bench).live},
	{"live-huge", "the same among 20,000 against 2,000", (*bench).liveHuge},
	{"sleep", "five MCP servers asleep, and the cost of a call and of a wake", (*bench).sleep},
	{"portable", "the polling variant's stop and idle CPU", (*bench).portable},
	{"trace", "--trace on 20,000 short-lived processes", (*bench).trace},
	{"chain", "stopping 600 piped shells, and 6,000", (*bench).chain},
	{"agents", "`ps --tree` beside five agents, among 1,000 processes and 10,000", (*bench).agents},
	{"heavy", "`ps --tree` and `orphans`, with long command lines or many sockets", (*bench).heavy},
	{"port", "freeing a port, against fuser and lsof", (*bench).port},
	{"threads", "diewith's threads around an MCP server", (*bench).threads},
	{"libraries", "what the Node and Python packages add to a start", (*bench).libraries},
	{"watcher", "what `orphans --watch` costs, and whether it grows", (*bench).watcher},
	{"limits", "how late --max-memory acts, and what watching 5,000 processes costs", (*bench).limits},
	{"quiet", "what a limit costs on 50 quiet processes", (*bench).watchingFew},
	{"recursion", "how far a recursive script gets under --max-processes", (*bench).recursion},
}

type options struct {
	figures []figure
	// builds are the paths of the binaries to measure; none means this checkout's.
	builds          []string
	released, chart string
	quick           bool
}

func main() {
	o := parseOptions()
	testbed.Supervise(func() int {
		if !testbed.InNamespace() {
			return isolate()
		}
		if err := run(o); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			return 1
		}
		return 0
	})
}

func parseOptions() (o options) {
	flag.BoolVar(&o.quick, "quick", false, "use a tenth of the sizes and few samples, to check that everything runs")
	flag.StringVar(&o.chart, "chart", "", "also draw the headline comparisons in this SVG `file`")
	flag.StringVar(&o.released, "released", "", "the absolute `path` of the last release's binary, which three targets refer to")
	flag.Func("diewith", "measure the binary at this `path` instead of building one (repeatable)", func(path string) error {
		if slices.Contains(o.builds, path) {
			return errors.New("given twice")
		}
		o.builds = append(o.builds, path)
		_, err := exec.LookPath(path)
		return err
	})
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: go run ./test/bench [flags] [FIGURE...]\n\nFigures (default: all):\n")
		for _, f := range figures {
			fmt.Fprintf(os.Stderr, "  %-9s %s\n", f.name, f.about)
		}
		fmt.Fprint(os.Stderr, "\nFlags:\n")
		flag.PrintDefaults()
	}
	// Flags may follow figures, as in make bench BENCH="stop -quick".
	for flag.Parse(); flag.NArg() > 0; _ = flag.CommandLine.Parse(flag.Args()[1:]) {
		i := slices.IndexFunc(figures, func(f figure) bool { return f.name == flag.Arg(0) })
		if i < 0 {
			fmt.Fprintf(os.Stderr, "bench: no figure is called %q; -h lists them\n", flag.Arg(0))
			os.Exit(2)
		}
		o.figures = append(o.figures, figures[i])
	}
	if len(o.figures) == 0 {
		o.figures = figures
	}
	return o
}

// isolate runs this program again in a PID namespace, which takes every process
// with it however the run ends.
func isolate() (code int) {
	runtime.LockOSThread() // the namespace dies with the thread that made it
	cmd := testbed.Isolated(os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		fmt.Fprintf(os.Stderr, "bench: cannot make a PID namespace (%v); it needs root or unprivileged user namespaces\n", err)
		return 1
	}
	if cmd.Wait() != nil {
		return 1
	}
	return 0
}

// run goes on after a figure fails, so that the others are still printed.
func run(o options) (failures error) {
	b, err := newBench(o)
	if err != nil {
		return err
	}
	fmt.Printf("%s.\n", describeMachine())
	if o.quick {
		fmt.Println("This is a quick run: its sizes and samples are too small to judge a target.")
	}
	for _, f := range o.figures {
		began := time.Now()
		if err := f.measure(b); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", f.name, err))
		}
		fmt.Fprintf(os.Stderr, "bench: %s took %s\n", f.name, time.Since(began).Round(100*time.Millisecond))
	}
	fmt.Print(markdown(b.rows))
	if o.chart != "" {
		failures = errors.Join(failures, writeChart(o.chart, b.rows))
	}
	return failures
}
