package programs

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMainJobWorksUnderGVisor(t *testing.T) {
	testbed.RequireRoot(t)
	runsc := testbed.RequireTool(t, "runsc")
	t.Parallel()
	// Each script has diewith as $1. The worker leaves a file when it is asked to stop.
	const prelude = `cd "$2" || exit
echo 'trap "echo asked >asked; exit" TERM; : >ready; while sleep 0.05; [ $((i += 1)) -lt 2000 ]; do :; done' >worker
await() { for i in $(seq 400); do [ -e $1 ] && return; sleep 0.05; done; }
`
	for name, c := range map[string]struct{ script, want string }{
		"exit status":     {`"$1" -- sh -c 'echo hello; exit 4'; echo $?`, "hello\n4\n"},
		"command exits":   {`"$1" -q -- sh -c 'sh worker & until [ -e ready ]; do sleep 0.05; done'; cat asked`, "asked\n"},
		"spare in use":    {`"$1" --spare-in-use -q -- sh -c 'sh worker & until [ -e ready ]; do sleep 0.05; done'; echo $?; cat asked`, "0\nasked\n"},
		"SIGTERM":         {`"$1" -q -- sh -c 'sh worker; :' & await ready; kill $!; wait $!; echo $?; cat asked`, "143\nasked\n"},
		"launcher killed": {`sh -c '"$0" -q -- sh worker; :' "$1" & await ready; kill -KILL $!; await asked; sleep 0.1; cat asked`, "asked\n"},
		"diewith killed":  {`"$1" -q -- sh worker & await ready; kill -KILL $!; await asked; sleep 0.1; cat asked`, "asked\n"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.Patience *= 2
			sandbox := []string{runsc, "--root", b.Dir + "/runsc", "--network=none", "--ignore-cgroups", "do"}
			result := b.Run(shell(`exec "$@" 3>&- 4>&-`, append(sandbox, shell(prelude+c.script, testbed.Diewith(), b.Dir)...)...)...)
			if result.Stdout != c.want {
				t.Errorf("stdout is %q, want %q; stderr:\n%s", result.Stdout, c.want, result.Stderr)
			}
		})
	}
}

// cpuTicks returns the hundredths of a second that a process has run for.
func cpuTicks(process testbed.Pinned) int {
	const userField, systemField = 11, 12 // after the name
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.PID))
	if err != nil {
		return 0
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	user, _ := strconv.Atoi(fields[userField])
	system, _ := strconv.Atoi(fields[systemField])
	return user + system
}

// This is here for its cost: the keeper has to use up a whole second.
func TestKeeperOutlivesACPULimitMeantForTheCommand(t *testing.T) {
	testbed.OnlyNative(t)
	t.Parallel()
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t)
	// The command shows its limit, and lifts it to make the orphans.
	command := shell(`ulimit -S -t; ulimit -S -t unlimited; exec "$@"`, act("report XCPU on USR1 [ orphans 2000 say made ] say ready line exit 4")...)
	p := b.Start(shell(`ulimit -S -t 1; exec "$@"`, wrap("", command...)...)...)
	p.Expect("ready")
	keeper := b.Pin(p.PID).Keeper()
	for round := 0; cpuTicks(keeper) < 110; round++ {
		if round == 200 {
			t.Fatalf("the keeper has used only %d ticks", cpuTicks(keeper))
		}
		p.Signal(syscall.SIGUSR1)
		p.Expect("made")
	}
	p.Send("")
	result := p.Finish()
	b.WantSilentExit(result, 4)
	if result.Stdout != "1\n" || p.Count("got-XCPU") > 0 {
		t.Errorf("the command should have the limit, and none of the keeper's signals%s", p)
	}
}
