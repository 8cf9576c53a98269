package programs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// npmStart returns the command line that runs a shell's line as an npm script.
func npmStart(t *testing.T, b *testbed.Bed, line string) []string {
	t.Helper()
	b.WriteFile("package.json", fmt.Sprintf(`{"scripts": {"start": %q}}`, line), 0o644)
	b.Env = append(b.Env, "HOME="+b.Dir)
	return []string{testbed.RequireTool(t, "npm"), "start", "--silent", "--no-update-notifier"}
}

func requirePackages(t *testing.T) {
	t.Helper()
	if _, err := os.Stat("node_modules"); err != nil {
		testbed.Unavailable(t, "needs its packages: npm ci --prefix test/real/programs")
	}
}

func wantCleanUp(t *testing.T, result testbed.Result) {
	t.Helper()
	if !strings.Contains(result.Stdout, "cleaned up") {
		t.Fatalf("the server did not clean up: %+v", result)
	}
}

func TestServerUnderNpmGetsOneSIGTERM(t *testing.T) {
	testbed.DirectAndWrapped(t, "", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		command := npmStart(t, b, "exec "+testbed.Quote(script(t, b, "server.js", "200")...))
		for range 5 { // the kernel often merges two signals into one
			p := b.Start(wrapper(command...)...)
			p.ExpectStdout("listening")
			p.Signal(syscall.SIGTERM)
			wantCleanUp(t, p.Finish())
		}
	})
}

func TestPID1LetsASlowServerBehindNpmFinish(t *testing.T) {
	b := newBed(t)
	p := b.StartCommand(b.PID1Command(t, wrap("", npmStart(t, b, testbed.Quote(script(t, b, "server.js", "5000")...))...)...))
	p.ExpectStdout("listening")
	p.Signal(syscall.SIGTERM)
	wantCleanUp(t, p.Finish())
}

func TestPlaywrightRemovesChromiumsTemporaryFiles(t *testing.T) {
	requirePackages(t)
	testbed.RequireRoot(t)
	// The grace period allows for a loaded machine.
	testbed.DirectAndWrapped(t, "--grace 30", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		b.Patience *= 2
		temporary := filepath.Join(b.Dir, "tmp")
		b.Check(os.Mkdir(temporary, 0o700))
		b.Env = append(b.Env, "TMPDIR="+temporary, "HOME="+b.Dir)
		cmd := b.Command(wrapper(script(t, b, "browser.js", testbed.RequireTool(t, "chromium"))...)...)
		cmd.SysProcAttr.Unshareflags = syscall.CLONE_NEWNET // Chromium must not call home
		p := b.StartCommand(cmd)
		p.ExpectStdout("open")
		if files, _ := os.ReadDir(temporary); len(files) == 0 {
			t.Fatal("the browser has no temporary files to remove")
		}
		p.Signal(syscall.SIGTERM)
		b.WantExit(p.Finish(), 0)
		if files, _ := os.ReadDir(temporary); len(files) > 0 {
			t.Errorf("%v were left", files)
		}
	})
}

func TestMCPHostReconnectsToAServerThatIgnoresSIGTERM(t *testing.T) {
	requirePackages(t)
	// With the default grace period, a server that is slow to start would hide the fault.
	testbed.DirectAndWrapped(t, "--grace 8", func(t *testing.T, b *testbed.Bed, wrapper testbed.Wrapper) {
		result := b.Run(script(t, b, "reconnect.js", wrapper(script(t, b, "port-server.js")...)...)...)
		if result.Code != 0 || result.Stdout != "connected\nreconnected\n" {
			t.Errorf("the host exited with %d:\n%s%.600s", result.Code, result.Stdout, result.Stderr)
		}
	})
}

func TestTreeEndsWithAHostThatStartsItThroughAShell(t *testing.T) {
	t.Parallel()
	line := testbed.Diewith() + " -- " + recordsPID
	for name, host := range map[string]func(t *testing.T, b *testbed.Bed) []string{
		"Node": func(t *testing.T, _ *testbed.Bed) []string {
			return []string{testbed.RequireTool(t, "node"), "-e", `child_process.spawn(process.argv[1], {shell: true})`, line}
		},
		"Python": func(t *testing.T, _ *testbed.Bed) []string {
			return testbed.Python(t, "import subprocess, sys; subprocess.run(sys.argv[1], shell=True)", line)
		},
		"npm": func(t *testing.T, b *testbed.Bed) []string { return npmStart(t, b, line) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			p := b.Start(host(t, b)...)
			command := pinFromFile(t, b, "pid")
			p.Signal(syscall.SIGKILL)
			command.AwaitGone()
		})
	}
}

func TestLogGoesToTheSocketsThatNodeGivesAChild(t *testing.T) {
	t.Parallel()
	const host = `const [fd, command, ...args] = process.argv.slice(1);
const child = child_process.spawnSync(command, args, {stdio: ["pipe", "pipe", "pipe", "pipe"]});
process.stderr.write(child.output[fd]);
process.exitCode = child.status;`
	for fd, path := range map[string]string{"2": "/dev/stderr", "3": "/dev/fd/3"} {
		t.Run(fd, func(t *testing.T) {
			b := newBed(t)
			args := append([]string{testbed.RequireTool(t, "node"), "-e", host, fd}, wrap("--log "+path, shell("sleep 120 & exit 4")...)...)
			b.WantExit(b.Run(args...), 4, "ended 1 process")
		})
	}
}

func TestWorkerOfANodeParentWithNoHandlerHasTimeToSave(t *testing.T) {
	t.Parallel()
	const (
		parent = `child_process.spawn(process.execPath, ["-e", ...process.argv.slice(1)]).stdout.pipe(process.stdout)`
		worker = `process.on("SIGTERM", () => setTimeout(() => { fs.writeFileSync("state", "saved"); process.exit() }, 2000));
const work = () => { for (const end = Date.now() + +process.argv[1]; Date.now() < end; ); };
setInterval(work, 1); setTimeout(process.exit, 60000); console.log("working")`
	)
	// A worker that was taken for a filter would wait for half an hour, or as PID 1 for ever.
	for name, c := range map[string]struct {
		flags, busyMilliseconds string
		asPID1                  bool
	}{"idle": {"--grace 1h", "0", false}, "busy": {"--grace 1h", "20", false}, "as PID 1": {"", "20", true}} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			args := wrap(c.flags, testbed.RequireTool(t, "node"), "-e", parent, worker, c.busyMilliseconds)
			cmd := b.Command(args...)
			if c.asPID1 {
				cmd = b.PID1Command(t, args...)
			}
			p := b.StartCommand(cmd)
			p.ExpectStdout("working")
			p.Signal(syscall.SIGTERM)
			b.WantSilentExit(p.Finish(), 143)
			b.WantFile("state", "saved")
		})
	}
}

func TestGzipThatNodeFeedsFinishesItsFile(t *testing.T) {
	const parent = `const gzip = child_process.spawn("sh", ["-c", "sleep 0.3; exec gzip"], {stdio: ["pipe", fs.openSync("f", "w"), "pipe"]});
gzip.stdin.write("last\n", () => process.exit())`
	b := newBed(t)
	b.WantSilentExit(b.Run(wrap("--grace 1h", testbed.RequireTool(t, "node"), "-e", parent)...), 0)
	if got := b.Run(shell("gzip -d <f")...); got.Stdout != "last\n" {
		t.Errorf("the archive holds %+v", got)
	}
}
