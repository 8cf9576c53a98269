package deployments

import (
	"strings"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/test/real/booted"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// host is a booted machine with the programs of testdata installed.
type host struct {
	*booted.Machine
	t *testing.T
}

// The programs of testdata that can be the recipes' /usr/local/bin/app. Each
// starts the helper.
const (
	job    = "job"
	server = "server"
)

// newHost also makes the test parallel.
func newHost(t *testing.T, app string, tools ...string) host {
	t.Helper()
	t.Parallel()
	return bootHost(t, app, tools...)
}

func bootHost(t *testing.T, app string, tools ...string) host {
	t.Helper()
	if app == server {
		tools = append(tools, "gunicorn")
	}
	for _, tool := range tools {
		testbed.RequireTool(t, tool)
	}
	h := host{booted.Boot(t, map[string]string{"/mnt/testdata": "testdata"}), t}
	h.Run(`cd /mnt/testdata
		install helper /usr/local/bin
		install "$1" /usr/local/bin/app
		install -d -m 777 /srv/app
		install -m 644 app.py gunicorn.conf.py /srv/app
		install -m 666 /dev/null /srv/app/helper.log
		mkfifo -m 666 /srv/app/finish /srv/app/silent`, app)
	return h
}

func (h host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatalf("%v\n%s", err, h.Journal())
	}
}

// want checks what a script prints.
func (h host) want(script, want string) {
	h.t.Helper()
	if got := strings.TrimSpace(h.Run(script)); got != want {
		h.t.Errorf("%s printed %q, want %q\n%s", script, got, want, h.Journal())
	}
}

// What the helper has logged at each point of its life.
const (
	helperRuns      = "ready"
	helperCleanedUp = "ready asked cleaned"
)

func (h host) awaitHelper(state string) {
	h.t.Helper()
	h.Await(`test "$(xargs </srv/app/helper.log)" = "$1"`, state)
}

func (h host) wantHelper(state string) {
	h.t.Helper()
	h.want("xargs </srv/app/helper.log", state)
}

// awaitNothingLeft waits until diewith and the programs of testdata are gone.
func (h host) awaitNothingLeft() {
	h.t.Helper()
	h.Await(`! pgrep -x 'diewith.*|app|helper|gunicorn'`)
}

// outlastDefaultGrace lets the time pass in which a deadline that should not
// apply would have struck. No event can announce that.
func outlastDefaultGrace() { time.Sleep(stop.DefaultGrace + stop.DrainTime + time.Second) }
