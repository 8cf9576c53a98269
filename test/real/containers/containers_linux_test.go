package containers

import (
	"strings"
	"testing"

	"github.com/diewith/diewith/test/real/booted"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// engine is a machine whose Podman has the image "server", which ignores EOF and SIGTERM.
type engine struct {
	*booted.Machine
	t *testing.T
}

// daemon is a client with global flags, without which it would not find its engine.
const daemon = "/run/docker --remote --url unix:///run/engine.sock"

func newEngine(t *testing.T) engine {
	t.Helper()
	t.Parallel()
	for _, tool := range []string{"podman", "runc", "busybox"} {
		testbed.RequireTool(t, tool)
	}
	e := engine{booted.Boot(t, nil), t}
	// Overlays do not nest without limit, and the machine's root is one already.
	e.WriteFile("/etc/containers/storage.conf", "[storage]\ndriver = 'vfs'\nrunroot = '/run/containers/storage'\ngraphroot = '/var/lib/containers/storage'\n", 0o644)
	e.WriteFile("/etc/containers/containers.conf", "[containers]\nnetns = 'host'\npids_limit = 0\ndefault_ulimits = []\n[engine]\nruntime = 'runc'\n", 0o644)
	e.WriteFile("/tmp/image/server", "#!/busybox sh\ntrap '' TERM\necho serving \"$@\"\nexec /busybox sleep 600\n", 0o755)
	e.Run(`cp "$(command -v busybox)" /tmp/image
		tar -C /tmp/image -c . | podman import --change 'ENTRYPOINT ["/server"]' - localhost/server
		ln -s "$(command -v podman)" /run/docker
		systemd-run podman system service --time 0 unix:///run/engine.sock`)
	e.Await("test -S /run/engine.sock")
	return e
}

// serve starts a command line from a host, which is a shell, and waits for the server.
// The PIDs of the host and of the command are in /run/host and /run/front.
func (e engine) serve(line string) *testbed.Process {
	e.t.Helper()
	p := e.Start(`echo $$ >/run/host; sh -c 'echo $$ >/run/front; exec "$@"' sh ` + line + "; true")
	p.ExpectStdout("serving")
	return p
}

// wantContainers checks the name and state of every container.
func (e engine) wantContainers(want string) {
	e.t.Helper()
	if got := strings.Join(strings.Fields(e.Run("podman ps --all --sort names --format '{{.Names}}:{{.State}}' | cut -d' ' -f1")), " "); got != want {
		e.t.Errorf("the containers are %q, want %q", got, want)
	}
}

func TestContainerEndsWithItsRunHoweverThatEnds(t *testing.T) {
	t.Parallel()
	for name, client := range map[string]string{"podman": "podman", "daemon": daemon} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			e.Run("systemd-run -p RemainAfterExit=yes podman run --detach --name bystander localhost/server")
			e.Await("podman top bystander")
			for _, end := range []string{"kill -KILL $(cat /run/front)", "kill -TERM $(cat /run/front)"} {
				p := e.serve("diewith mcp run --grace 0.2 -- " + client + " run -i --rm --name mine localhost/server")
				e.Run(end)
				p.Finish()
				e.wantContainers("bystander:Up")
				if sleepers := e.Run("pgrep -fc '^/busybox sleep'"); sleepers != "1\n" {
					t.Errorf("after %s, the number of servers is %s", end, sleepers)
				}
				e.Await(`test "$(pgrep -xc conmon)" = 1`)
			}

			p := e.serve("diewith mcp run --grace 0.2 -- " + client + " run -i --name kept localhost/server")
			e.Run("kill -KILL $(cat /run/host)")
			p.Finish()
			e.wantContainers("bystander:Up kept:Exited")
			if result := e.Try("echo | diewith mcp run -- " + client + " run -i --rm --entrypoint /busybox localhost/server sh -c 'cat; exit 7'"); result != (testbed.Result{Code: 7, Stdout: "\n"}) {
				t.Errorf("a server that exits at EOF gives %+v", result)
			}
		})
	}
}

func TestPlainRunLeavesTheDaemonsContainer(t *testing.T) {
	e := newEngine(t)
	p := e.serve("diewith --grace 0.2 -- " + daemon + " run -i --rm --name mine localhost/server")
	e.Run("kill -KILL $(cat /run/host)")
	p.Finish()
	e.wantContainers("mine:Up")
}

func TestUsersFlagsAreKeptAndACopyIsNotEnded(t *testing.T) {
	e := newEngine(t)
	p := e.serve(`diewith mcp run --grace 0.2 --on-stop 'podman inspect --format {{.State.Running}} mine >/run/seen' -- ` +
		daemon + " container run -i --cidfile /run/cid --label a=b --name mine localhost/server -d 'two words'")
	p.ExpectStdout("serving -d two words")
	// A committed image has all of the container's labels.
	e.Run("podman commit --pause=false mine localhost/copy; " + daemon + " run --detach --name copy localhost/copy")
	_ = p.Stdin.Close()
	p.Finish()
	e.wantContainers("copy:Up mine:Exited")
	if got := e.Run(`cat /run/seen; podman inspect --format '{{.Name}} {{.Config.Labels.a}}' "$(cat /run/cid)"`); got != "false\nmine b\n" {
		t.Errorf("--on-stop, --cidfile and --label give %q", got)
	}
}

func TestStopDuringThePull(t *testing.T) {
	e := newEngine(t)
	// The registry takes the request, and never answers.
	e.Run(`systemd-run sh -c 'sleep 600 | busybox nc -l -p 5000 >/run/request'`)
	e.Await("grep -q ':1388 .* 0A ' /proc/net/tcp /proc/net/tcp6")
	p := e.Start("echo $$ >/run/front; exec diewith mcp run -- podman run -i --rm --tls-verify=false 127.0.0.1:5000/server")
	e.Await("test -s /run/request")
	e.Run("kill -TERM $(cat /run/front)")
	if result := p.Finish(); strings.Contains(result.Stderr, "warning") {
		t.Errorf("%+v", result)
	}
	e.wantContainers("")
}
