package programs

import (
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/test/testbed"
)

func TestPID1LetsADaemonisedNginxFinishADownload(t *testing.T) {
	testbed.RequireRoot(t)
	const (
		size   = 8 << 20 // far more than a socket holds
		config = `user root; pid pid; error_log log notice; events {}
http {
    access_log off; client_body_temp_path temp; proxy_temp_path temp;
    fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    server { listen unix:socket; root .; }
}`
	)
	b := newBed(t)
	b.WriteFile("nginx.conf", config, 0o644)
	b.WriteFile("file", strings.Repeat("x", size), 0o644)
	p := b.StartCommand(b.PID1Command(t, wrap("-v --wait-all --rewrite TERM:QUIT", testbed.RequireTool(t, "nginx"), "-p", b.Dir, "-e", "log", "-c", "nginx.conf")...))
	logs := func(text string) func() bool {
		return func() bool {
			log, _ := os.ReadFile(b.Dir + "/log")
			return strings.Contains(string(log), text)
		}
	}
	b.Eventually("nginx has started", logs("start worker process "))
	p.ExpectStderr("exited with status 0") // until then, a signal is for the first process
	conn, err := net.Dial("unix", b.Dir+"/socket")
	b.Check(err)
	defer func() { _ = conn.Close() }()
	b.Check(conn.SetDeadline(time.Now().Add(b.Patience)))
	_, err = io.WriteString(conn, "GET /file\r\n") // HTTP/0.9, whose answer is the file alone
	b.Check(err)
	_, err = conn.Read(make([]byte, 1))
	b.Check(err)

	p.Signal(syscall.SIGTERM)
	b.Eventually("nginx gets a signal", logs("received"))
	if rest, err := io.Copy(io.Discard, conn); rest != size-1 {
		t.Errorf("the download has %d bytes of %d (%v)", rest+1, size, err)
	}
	b.WantExit(p.Finish(), 0)
	if !logs("SIGQUIT")() || logs("SIGTERM")() {
		t.Error("nginx should get SIGQUIT and no SIGTERM")
	}
}

// ssh-agent hides its environment, and redis overwrites its own with a title.
func TestSweepEndsADaemonWithNoMarkerOrSaysThatItCannotBeSure(t *testing.T) {
	t.Parallel()
	for tool, line := range map[string]string{
		"ssh-agent":    `eval "$(ssh-agent -s -a agent)"; echo $SSH_AGENT_PID >pid`,
		"redis-server": `redis-server --daemonize yes --port 0 --unixsocket socket --pidfile pid --save ''; until [ -S socket ]; do sleep 0.01; done`,
	} {
		t.Run(tool, func(t *testing.T) {
			testbed.RequireTool(t, tool)
			b := newBed(t).AsOrdinaryUser()
			p := b.Start(wrap("", shell("{ "+line+`; } 3>&- 4>&-; exec "$@"`, act("say ready hold")...)...)...)
			daemon := pinFromFile(t, b, "pid")
			p.Expect("ready")
			b.Pin(p.PID).Crash()
			result := b.Run(testbed.Diewith(), "sweep")
			if !daemon.Gone() && !strings.Contains(result.Stdout+result.Stderr, "cannot be sure") {
				t.Errorf("%s is still running, and the sweep said: %+v", tool, result)
			}
		})
	}
}

func TestSweepReportsWhatSudoLeftAndKeepsTheRecord(t *testing.T) {
	testbed.RequireRoot(t)
	sudo := testbed.RequireTool(t, "sudo")
	t.Parallel()
	if !testbed.InOwnNamespace(t) {
		return
	}
	b := testbed.New(t).AsOrdinaryUser()
	// Only this test's mount namespace sees the rule.
	rule := b.WriteFile("sudoers", "Defaults !fqdn, !syslog\nnobody ALL=(root) NOPASSWD: /bin/sh\n", 0o440)
	b.Check(syscall.Mount(rule, "/etc/sudoers", "", syscall.MS_BIND, ""))
	result := b.Run(wrap("--grace 100ms", sudo, "-n", "/bin/sh", "-c", "setsid "+recordsPID+" >/dev/null 2>&1 & until [ -s pid ]; do sleep 0.01; done")...)
	daemon := pinFromFile(t, b, "pid")
	if len(b.Records()) != 1 {
		t.Fatalf("the run left the records %q, and said: %+v", b.Records(), result)
	}
	result = b.Run(testbed.Diewith(), "sweep")
	if said := result.Stdout + result.Stderr; !strings.Contains(said, strconv.Itoa(daemon.PID)+")") || strings.Contains(said, "nothing to sweep") {
		t.Errorf("the sweep does not name process %d: %+v", daemon.PID, result)
	}
	if len(b.Records()) != 1 {
		t.Error("the record was removed while its process lives")
	}
	daemon.Signal(syscall.SIGKILL)
	daemon.AwaitGone()
	b.WantExit(b.Run(testbed.Diewith(), "sweep"), 0)
	if len(b.Records()) != 0 {
		t.Error("the record outlives its last process")
	}
}
