package inits

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/recipe"
	"github.com/diewith/diewith/test/testbed"
)

func TestContainerExitsWithTheCommandsStatus(t *testing.T) {
	for want, command := range map[int][]string{
		0: {"sh", "-c", ":"}, 7: {"sh", "-c", "true & exit 7"}, 137: {"sh", "-c", "kill -9 $$"},
		126: {"/dev/null"}, 127: {"missing"}, 2: nil,
	} {
		t.Run(fmt.Sprint(want), func(t *testing.T) {
			result := image{}.start(t, newBed(t), append([]string{"/diewith", "--"}, command...)...).Finish()
			wantExit(t, result, want)
			if want == 2 || want == 126 || want == 127 {
				wantExit(t, result, want, "diewith: ")
			}
		})
	}
}

// server exits at SIGTERM, and leaves a worker and a daemon that drain until
// stdin ends.
const server = "on TERM [ say stopping exit 4 ] " +
	"spawn [ on TERM [ say draining line say drained exit 0 ] say ready hold ] " +
	"detach [ on TERM [ say draining line say drained exit 0 ] say ready hold ] hold"

func wantDrain(t *testing.T, b *testbed.Bed, p *testbed.Process) {
	t.Helper()
	p.ExpectN("draining", 2)
	b.Check(p.Stdin.Close())
	wantSilentExit(t, p.Finish(), 4)
	wantReports(t, p, "stopping", "draining", "draining", "drained", "drained")
}

func TestContainerStopLetsWorkersDrain(t *testing.T) {
	b := newBed(t)
	p := image{}.start(t, b, "/diewith", "--grace", "1m", "--", "/actor", server)
	p.ExpectN("ready", 2)
	initOf(t, b, p).Signal(syscall.SIGTERM)
	wantDrain(t, b, p)
}

func TestLockedDownContainerForwardsReapsAndDrains(t *testing.T) {
	b := newBed(t)
	p := image{scratch: true}.start(t, b, "/diewith", "--grace", "1m", "--", "/actor", "on HUP [ spawn [ spawn [ say ready ] ] ] "+server)
	p.ExpectN("ready", 2)
	pid1 := initOf(t, b, p)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid1.PID))
	b.Check(err)
	if !regexp.MustCompile(`(?s)Uid:\s65534.*CapEff:\s0+\n.*CapBnd:\s0+\n`).Match(status) {
		t.Errorf("diewith has privileges:\n%s", status)
	}
	if entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/root/proc", pid1.PID)); len(entries) > 0 {
		t.Errorf("the container has a /proc")
	}
	pid1.Signal(syscall.SIGHUP)
	p.Expect("ready")
	b.Eventually("the orphan is reaped", func() bool { return len(childrenOf(b, pid1.PID)) == 1 })
	pid1.Signal(syscall.SIGTERM)
	wantDrain(t, b, p)
}

func TestContainerHasNoZombieAfterTenThousandOrphans(t *testing.T) {
	b := newBed(t)
	b.Patience *= 4
	const script = `for i in $(seq 10000); do (: &); done; echo ready >&3; read _; exit 4`
	p := image{}.start(t, b, "/diewith", "--", "sh", "-c", script)
	p.Expect("ready")
	pid1 := initOf(t, b, p)
	b.Eventually("only the command is left", func() bool { return len(childrenOf(b, pid1.PID)) == 1 })
	p.Send("")
	wantSilentExit(t, p.Finish(), 4)
}

func TestEntrypointsInTheRecipesStopAServer(t *testing.T) {
	for name, marker := range map[string]string{
		"Dockerfile": "FROM scratch", "nginx": "TERM:QUIT", "pod": "kind: Pod", "shared PID namespace": "shareProcessNamespace",
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			entrypoint := recipe.Find(t, "containers.md", marker).Entrypoint()
			shared := marker == "shareProcessNamespace"
			if shared {
				entrypoint = append([]string{"/diewith", "--"}, entrypoint...)
			}
			p := image{scratch: !shared}.start(t, b, slices.Concat(entrypoint, []string{"/actor", "on QUIT [ say stopping exit 4 ] " + server})...)
			p.ExpectN("ready", 2)
			initOf(t, b, p).Signal(syscall.SIGTERM)
			wantDrain(t, b, p)
		})
	}
}
