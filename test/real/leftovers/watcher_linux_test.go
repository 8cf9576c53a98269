package leftovers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
	"github.com/diewith/diewith/test/testbed"
)

// leftByAnAgent runs a script as Claude Code would, in a directory of its own. The agent
// then exits, and its directory is deleted if the script leaves the file "deleted" there.
func (d desk) leftByAnAgent(script string) {
	d.t.Helper()
	const agent = `mkdir "$$" && cd "$$" && CLAUDECODE=1 CLAUDE_PID=$$ setsid -w bash -c "$1" </dev/null >>../output 2>&1 3>&- 4>&- &&
		if [ -e deleted ]; then rm -r "$PWD"; fi`
	if result := d.Run(testbed.Shell(agent, script)...); result.Code != 0 {
		output, _ := os.ReadFile(filepath.Join(d.Dir, "output"))
		d.t.Fatalf("%s: %+v\n%s", script, result, output)
	}
}

// startWanted starts a desktop's worth of processes that must live. Most are a dead
// agent's, in a deleted directory, so that only the signs of being wanted keep them.
func (d desk) startWanted() {
	d.startDisplay()
	d.Env = append(d.Env, `SERVE=require("http").createServer((_, answer) => answer.end()).listen(Number(process.argv[1]), "127.0.0.1")`,
		`BOT=require("net").connect(7101, "127.0.0.1")`, "PATH="+os.Getenv("PATH")+":/usr/lib/postgresql/15/bin")
	d.Start("node", "-e", `require("net").createServer().listen(7101, "127.0.0.1", () => console.log("up"))`).ExpectStdout("up")
	for _, script := range []string{
		`nohup node -e "$BOT" nohup >/dev/null 2>&1 & touch deleted`,
		`node -e "$BOT" connected >/dev/null 2>&1 &`,
		`setsid -f node -e "$SERVE" 7102; touch deleted`,
		`nice -n 19 node -e 'for (;;);' computation &`,
		`(sleep 2h; ./backup) &`,
		`node -e "$SERVE" 7103 &`,
		`flock lock tail -f /dev/null &`,
		`tmux -S "$HOME/tmux" new-session -d; screen -dmS kept; touch deleted`,
		`ssh-agent; gpg-agent --homedir "$HOME" --daemon; touch deleted`,
		`redis-server --port 0 --unixsocket "$HOME/redis" --save "" --daemonize yes; touch deleted`,
		`initdb -A trust --no-sync "$HOME/db" && pg_ctl -D "$HOME/db" -o "-k $HOME -h ''" -l "$HOME/db.log" start; touch deleted`,
		`echo text | xclip; touch deleted`,
		`unset CLAUDECODE CLAUDE_PID; CODEX_THREAD_ID=1 tail -f /dev/null &`,
	} {
		d.leftByAnAgent(script)
	}
	// Claude Code's shell holds a socket to it, which breaks when it dies.
	d.Run(testbed.Python(d.t, `import os, socket, subprocess
ours, its = socket.socketpair()
subprocess.Popen(["nice", "-n", "19", "bash", "-c", "while :; do :; done"], pass_fds=[its.fileno()], start_new_session=True, stdin=subprocess.DEVNULL,
	stdout=open("output", "a"), stderr=subprocess.STDOUT, env={**os.environ, "CLAUDECODE": "1", "CLAUDE_PID": str(os.getpid())})`)...)
	d.Start(testbed.Shell(`while :; do curl -s --noproxy '*' http://127.0.0.1:7103/; sleep 0.5; done`)...)
	// A living agent in a deleted worktree has a server, a job that it waits for, and a busy orphan.
	d.Start("bash", "-c", `mkdir tree && cd tree && rmdir ../tree; export CLAUDECODE=1 CLAUDE_PID=$$
		coproc cat; setsid -w bash -c 'nice -n 19 yes >/dev/null &' </dev/null >>"$HOME/output" 2>&1; echo ready >&3; setsid -w tail -f /dev/null`).Expect("ready")
	// A terminal closes on a job that was disowned.
	d.Run("tmux", "-S", "tmux", "new-window", `bash --norc -ic 'mkdir ~/gone && cd ~/gone && rmdir ~/gone; cp /bin/tail ~/disowned; ~/disowned -f /dev/null & disown'`)
	d.await("disowned")
}

func TestADesktopsWantedProcessesOutliveTheWatcher(t *testing.T) {
	atDesk(t, "node curl flock tmux screen ssh-agent gpg-agent redis-server Xvfb xclip chromium /usr/lib/postgresql/15/bin/initdb", func(d desk) {
		d.startWanted()
		server, killHost := d.host("echo ready >&3; " + openBrowser(`"ignore"`, ""))
		browser := d.awaitBrowser(server)
		// These come and go by themselves.
		wanted := slices.DeleteFunc(d.others(), func(p proc.Info) bool {
			return p.PID == server.PID || p.PID == server.PPID || slices.Contains([]string{"curl", "sleep", "postgres"}, p.Name) || p.SID == browser.SID && p.PID != browser.PID
		})
		watcher := d.Start(testbed.Diewith(), "orphans", "--watch", "--after", "2s")
		watcher.ExpectStdout("watching")
		killHost()
		server.AwaitGone()

		// Each of these takes the watcher a whole period.
		for range 2 {
			d.leftByAnAgent(`cp /bin/cat unwanted; mkfifo never; ./unwanted 5<>never <&5 >/dev/null & until [ "$(ps -o comm= -p $!)" = unwanted ]; do :; done`)
			d.await("unwanted").AwaitGone()
		}
		said := watcher.ExpectStdout("ended unwanted")
		if ended := strings.Count(said, "ended "); ended-strings.Count(said, "ended unwanted") != 1 {
			t.Errorf("the watcher said:\n%s", said)
		}
		var lost []string
		for _, process := range wanted {
			if process.Gone() {
				lost = append(lost, fmt.Sprintf("%s (%d)", process.Name, process.PID))
			}
		}
		t.Logf("%d processes were wanted", len(wanted))
		if len(lost) > 0 {
			t.Errorf("%s were lost; the watcher said:\n%s", lost, said)
		}
	})
}

func TestSetupInstallsAWatcherThatSystemdRunsAndUndoRemovesIt(t *testing.T) {
	l := boot(t)
	l.Run("loginctl enable-linger dev; cp /root/.ssh/id_ed25519 /root/.ssh/known_hosts /home/dev/.ssh; chown -R dev /home/dev/.ssh")
	const files = "find . -path ./.ssh -prune -o -print | sort"
	l.asDev(`mkdir .cursor; echo '{"mcpServers": {"s": {"command": "cat"}}}' >.cursor/mcp.json`)
	before := l.asDev(files + "; cat .cursor/mcp.json")
	if said := l.asDev("diewith setup --yes"); !strings.Contains(said, "the watcher is running") || !strings.Contains(said, "passed: a real case") {
		t.Fatalf("setup says:\n%s", said)
	}
	for _, c := range [][2]string{
		{"diewith setup --yes", "nothing to change"},
		{"systemctl --user is-enabled diewith-watcher && systemctl --user is-active diewith-watcher", "enabled\nactive"},
		{"systemd-analyze --user --man=no verify .config/systemd/user/diewith-watcher.service 2>&1; echo verified", "verified"},
		{"diewith doctor", "running as process"},
		{"diewith orphans --watch 2>&1 || echo status $?", "status 1"},
	} {
		if said := l.asDev(c[0]); !strings.Contains(said, c[1]) {
			t.Errorf("%s says:\n%s", c[0], said)
		}
	}

	// The unit's watcher ends a login's leftover, but neither a service nor ssh's own daemons.
	l.asDev(`mkdir .config/systemd/user/diewith-watcher.service.d
		printf '[Service]\nExecStart=\nExecStart=/usr/local/bin/diewith orphans --watch --after 2s\n' >.config/systemd/user/diewith-watcher.service.d/quick.conf
		systemctl --user daemon-reload; systemctl --user restart diewith-watcher
		mkdir gone; cd gone; export CLAUDECODE=1 CLAUDE_PID=$$
		systemd-run --quiet --user --same-dir --setenv CLAUDECODE=1 --setenv CLAUDE_PID=$$ tail -f /dev/null
		ssh -fN dev@127.0.0.1 >/dev/null 2>&1; ssh -M -S /tmp/master -o ControlPersist=yes dev@127.0.0.1 true >/dev/null 2>&1
		cd; rmdir gone; mkfifo /tmp/never; bash -c 'cat /tmp/never >/tmp/log 2>&1 &' </dev/null >/tmp/log 2>&1`)
	l.Await(`journalctl _UID=$(id -u dev) | grep -q 'ended cat'`)
	if history := l.asDev("diewith orphans --history"); strings.Count(history, "ended") != 1 || len(l.pids(`pgrep -u dev -x 'ssh|tail'`)) != 3 {
		t.Errorf("the history is:\n%s\nand the processes:\n%s", history, l.Run("ps -fu dev"))
	}

	l.asDev("rm -r .config/systemd/user/diewith-watcher.service.d .local/state/diewith/history.jsonl; diewith setup --undo --yes")
	if after := l.asDev(files + "; cat .cursor/mcp.json"); after != before || l.Try("pgrep -u dev -x diewith").Code == 0 {
		t.Errorf("before setup there was\n%s\nand after its undoing\n%s", before, after)
	}
}
