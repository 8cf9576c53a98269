package leftovers

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// desk is an ordinary user's processes, in a PID namespace that ends with the test.
type desk struct {
	*testbed.Bed
	t *testing.T
}

func atDesk(t *testing.T, tools string, test func(d desk)) {
	t.Helper()
	for tool := range strings.FieldsSeq("bash " + tools) {
		testbed.RequireTool(t, tool)
	}
	if !testbed.InOwnNamespace(t) {
		return
	}
	d := desk{testbed.New(t).AsOrdinaryUser(), t}
	d.Env = append(d.Env, "HOME="+d.Dir, "SCREENDIR="+filepath.Join(d.Dir, "screens"), "npm_config_update_notifier=false")
	defer func() {
		for _, process := range d.others() {
			d.Known(process).Signal(syscall.SIGKILL)
		}
	}()
	test(d)
}

// others lists every live process that the test has started.
func (d desk) others() []proc.Info {
	table, err := proc.Table()
	d.Check(err)
	return slices.DeleteFunc(table, func(p proc.Info) bool { return p.Zombie || p.PID <= os.Getpid() })
}

// await finds a process by the start of its name.
func (d desk) await(name string) (found testbed.Pinned) {
	d.t.Helper()
	d.Eventually(name+" runs", func() bool {
		others := d.others()
		i := slices.IndexFunc(others, func(p proc.Info) bool { return strings.HasPrefix(p.Name, name) })
		if i >= 0 {
			found = d.Known(others[i])
		}
		return i >= 0
	})
	return found
}

// host starts bash on three pipes. The test holds their other ends until the host
// is to die. The script reports "ready".
func (d desk) host(script string) (bash testbed.Pinned, die func()) {
	d.t.Helper()
	cmd := d.Command(testbed.Act("launch line", testbed.Shell(`exec bash -c "$1" <&5 >&6 2>&7 5<&- 6>&- 7>&-`, script)...)...)
	var closeFarEnds func()
	cmd.ExtraFiles, closeFarEnds = d.LauncherPipes()
	p := d.StartCommand(cmd)
	bash = d.Pin(p.Expect("launched").PID)
	p.Expect("ready")
	return bash, func() {
		p.Send("")
		p.Wait()
		closeFarEnds()
	}
}

func (d desk) orphans(args ...string) (rows []row) {
	d.t.Helper()
	result := d.Run(append([]string{testbed.Diewith(), "orphans", "--json"}, args...)...)
	d.WantExit(result, 0)
	d.Check(json.Unmarshal([]byte(result.Stdout), &rows))
	return rows
}

func (d desk) wantState(rows []row, process testbed.Pinned, state, reason string) {
	d.t.Helper()
	if !slices.ContainsFunc(rows, func(r row) bool {
		return r.PID == process.PID && r.State == state && strings.Contains(strings.Join(r.Reasons, "\n"), reason)
	}) || process.Gone() != (state == "abandoned") {
		d.t.Errorf("want %s (%d) %s for %q; gone is %t, and the list is %+v", process.Name, process.PID, state, reason, process.Gone(), rows)
	}
}

// startDisplay runs Xvfb on a number that is free.
func (d desk) startDisplay() {
	d.t.Helper()
	p := d.Start("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-nolisten", "unix", "-screen", "0", "640x480x24")
	d.Env = append(d.Env, "DISPLAY=:"+strings.TrimSpace(p.ExpectStdout("\n")))
}

const listen = `require("net").createServer().listen(0, "127.0.0.1", () => { process.title = process.argv[1] })`

func TestJobsThatResetSIGHUPOutliveTheirAbandonedShell(t *testing.T) {
	atDesk(t, "node npm screen", func(d desk) {
		d.Env = append(d.Env, "LISTEN="+listen)
		d.WriteFile("package.json", `{"scripts": {"start": "node -e \"$LISTEN\" under-npm"}}`, 0o644)
		bash, killHost := d.host(`nohup node -e "$LISTEN" redirected >log 2>&1 &
			nohup node -e "$LISTEN" on-the-pipes &
			nohup npm start >npm.log 2>&1 &
			screen -DmS x tail -f /dev/null &
			echo ready >&3; sleep 99; :`)
		var jobs []testbed.Pinned
		for _, name := range []string{"redirected", "on-the-pipes", "under-npm", "npm start", "screen", "tail"} {
			jobs = append(jobs, d.await(name))
		}
		killHost()
		rows := d.orphans("--all", "--end", "--yes")
		d.wantState(rows, bash, "abandoned", "")
		if rows[0].Processes != 2 {
			t.Errorf("want only bash and sleep in %+v", rows[0])
		}
		for _, job := range jobs {
			if job.Gone() {
				t.Errorf("%s was ended: %+v", job.Name, rows)
			}
		}
	})
}

func TestClipboardSurvives(t *testing.T) {
	atDesk(t, "Xvfb xclip", func(d desk) {
		d.startDisplay()
		bash, killHost := d.host(`echo text | xclip; until xclip -o >/dev/null 2>&1; do sleep 0.01; done; echo ready >&3; sleep 99; :`)
		killHost()
		rows := d.orphans("--end", "--yes")
		d.wantState(rows, bash, "abandoned", "")
		d.wantState(rows, d.await("xclip"), "suspect", "it has a window on /tmp/.X11-unix/X")
		if pasted := d.Run("xclip", "-o").Stdout; pasted != "text\n" {
			t.Errorf("the clipboard holds %q", pasted)
		}
	})
}

// openBrowser is a server that starts Chromium. It can resolve no name, and so
// reaches no other machine.
func openBrowser(stdio, flags string) string {
	return `exec node -e 'const [stdio, ...flags] = process.argv.slice(1);
		require("child_process").spawn("chromium", flags, { detached: true, stdio: JSON.parse(stdio) });
		process.title = "server"; setInterval(() => {}, 1e6)' '` + stdio + `' --no-first-run --disable-gpu --disable-background-networking ` +
		`--no-proxy-server '--host-resolver-rules=MAP * ~NOTFOUND' --user-data-dir="$PWD/profile" ` + flags + ` about:blank`
}

// awaitBrowser returns Chromium's first process once it has a page.
func (d desk) awaitBrowser(server testbed.Pinned) (browser testbed.Pinned) {
	d.t.Helper()
	d.Eventually("the browser has a page", func() bool {
		return slices.ContainsFunc(d.others(), func(p proc.Info) bool {
			if p.PPID == server.PID {
				browser = d.Known(p)
			}
			args, _ := proc.Args(p.PID)
			return strings.Contains(strings.Join(args, " "), "--type=renderer")
		})
	})
	return browser
}

func TestBrowserThatAServerOpenedKeepsItsWindow(t *testing.T) {
	atDesk(t, "Xvfb node chromium", func(d desk) {
		d.startDisplay()
		server, killHost := d.host("echo ready >&3; " + openBrowser(`"inherit"`, ""))
		browser := d.awaitBrowser(server)
		killHost()
		rows := d.orphans("--end", "--yes")
		d.wantState(rows, server, "abandoned", "")
		d.wantState(rows, browser, "suspect", "it has a window on /tmp/.X11-unix/X")
		for _, got := range rows {
			if got.State == "abandoned" && got.PID != server.PID {
				t.Errorf("this was ended too: %+v", got)
			}
		}
	})
}

func TestBrowserOnItsServersPipesGoesWithIt(t *testing.T) {
	atDesk(t, "node chromium", func(d desk) {
		// These are the streams that Playwright gives.
		server, killHost := d.host("echo ready >&3; " + openBrowser(`["ignore","pipe","pipe","pipe","pipe"]`, "--headless --remote-debugging-pipe"))
		browser := d.awaitBrowser(server)
		killHost()
		rows := d.orphans("--end", "--yes")
		d.wantState(rows, server, "abandoned", "")
		if len(rows) != 1 || !browser.Gone() {
			t.Errorf("want one tree, with the browser: %+v", rows)
		}
		d.Eventually("nothing is left", func() bool { return len(d.others()) == 0 })
	})
}
