package differential

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/diewith/diewith/test/testbed"
)

// These three are all that diewith may do differently, because it is its job.

// endLeaks gives SIGTERM to the workers that a direct run has left behind.
func (r *run) endLeaks() {
	if !r.wrapped {
		for _, worker := range r.liveWorkers() {
			worker.Signal(syscall.SIGTERM)
		}
	}
}

// shellStatus is 128+N for a death by signal N, which diewith exits with.
func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// isDiewiths is true of the lines in which diewith says what it ended.
func isDiewiths(line string) bool { return strings.HasPrefix(line, "diewith: ") }

// outcome counts the lines that describe a finished run: its status, its output
// and its files, in which the programs also record their signals. Order is left
// out, as several processes write at once.
type outcome map[string]int

// Numbers are PIDs, times and sizes, and their width decides the spaces. A signal
// from outside a PID namespace is "from" no number.
var numbers = regexp.MustCompile(`( from)? *((0x|0/)[0-9A-Fa-f]+|[0-9]+)`)

func (r *run) observe(status syscall.WaitStatus) outcome {
	o := outcome{fmt.Sprintf("exit status %d", shellStatus(status)): 1}
	varying := []string{"^$", r.varies}
	if r.ctrlC() {
		varying = append(varying, r.variesAtCtrlC)
	}
	varies := regexp.MustCompile(strings.Join(slices.DeleteFunc(varying, func(pattern string) bool { return pattern == "" }), "|"))
	add := func(source, text string) {
		for line := range strings.SplitSeq(strings.ReplaceAll(text, "^C", ""), "\n") {
			if !isDiewiths(line) && !varies.MatchString(line) {
				o[source+": "+numbers.ReplaceAllString(line, "")]++
			}
		}
	}
	if r.onTerminal {
		add("terminal", r.screen.Shown())
	} else {
		stdout, stderr := r.root.Output()
		add("stdout", stdout)
		add("stderr", stderr)
	}
	inspected := r.bed.Run(testbed.Shell(r.inspect)...)
	add("inspected", inspected.Stdout+inspected.Stderr)
	entries, err := os.ReadDir(r.bed.Dir)
	r.bed.Check(err)
	for _, entry := range entries {
		if path := filepath.Join(r.bed.Dir, entry.Name()); path != r.bed.Ledger {
			o["file "+entry.Name()]++
			content, _ := os.ReadFile(path) // a directory or a socket has none
			add(entry.Name(), string(content))
		}
	}
	return o
}

// diff returns nothing if the two are the same.
func (o outcome) diff(other outcome) string {
	var lines []string
	for sign, pair := range map[string][2]outcome{"-": {o, other}, "+": {other, o}} {
		for line, count := range pair[0] {
			lines = append(lines, slices.Repeat([]string{sign + " " + line}, max(count-pair[1][line], 0))...)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
