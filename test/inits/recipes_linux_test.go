package inits

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/recipe"
	"github.com/diewith/diewith/test/testbed"
)

const obedientServer = "on TERM [ say asked exit 0 ] say ready hold"

func TestServerOfTheShellRecipeEndsWithItsShell(t *testing.T) {
	for name, end := range map[string]func(*testbed.Process){
		"the shell exits":     func(p *testbed.Process) { p.Send("") },
		"the shell is killed": func(p *testbed.Process) { p.Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			p := b.Start(shell(serverRecipe(t, "--ppid $$", app(b, obedientServer)).Text + "read _")...)
			p.Expect("ready")
			end(p)
			p.Finish()
			wantReports(t, p, "asked")
		})
	}
}

func TestContainerOfSeveralProcessesEndsWithTheFirstToExit(t *testing.T) {
	testbed.RequireTool(t, "bash")
	b := newBed(t)
	// A background job's stdin is /dev/null, so the crash is ordered by a signal.
	actor := func(script string) string { return fmt.Sprintf("%s '%s'", testbed.Actor(), script) }
	args := recipe.Find(t, "containers.md", "wait -n").CommandLine()
	args[0] = testbed.Diewith()
	args[len(args)-1] = strings.NewReplacer(
		"/web", actor("on USR1 [ exit 7 ] say ready hold"), "/worker", actor("ignore USR1 "+obedientServer)).Replace(args[len(args)-1])
	p := b.StartCommand(b.PID1Command(t, args...))
	p.ExpectN("ready", 2)
	for _, server := range childrenOf(b, childrenOf(b, p.PID)[0].PID) {
		b.Known(server).Signal(syscall.SIGUSR1)
	}
	wantExit(t, p.Finish(), 7)
	wantReports(t, p, "asked")
}
