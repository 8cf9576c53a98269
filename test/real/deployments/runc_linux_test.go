package deployments

import (
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/recipe"
	"github.com/diewith/diewith/test/testbed"
)

func containerRecipe(t *testing.T, marker string) recipe.Recipe {
	t.Helper()
	return recipe.Find(t, "containers.md", marker)
}

func TestNginxDrainsADownload(t *testing.T) {
	const size = 256 << 20 // far more than the sockets can buffer
	foreground := containerRecipe(t, "daemon off")
	for name, test := range map[string]struct {
		recipe.Recipe
		drains bool
		// settled is said once a signal would reach the process that serves.
		settled string
	}{
		"in the foreground":         {foreground, true, ""},
		"as a daemon":               {containerRecipe(t, "--wait-all").With(`"--wait-all"`, `"--wait-all", "-v"`), true, "exited with status 0"},
		"but not without --rewrite": {foreground.With(`"--rewrite", "TERM:QUIT", `, ""), false, ""},
	} {
		args := test.CommandLine()
		t.Run(name, func(t *testing.T) {
			h := containerHost(t, job, "nginx")
			h.Run(`truncate --size "$1" /var/www/html/file`, strconv.Itoa(size))
			nginx := h.run(container{name: "nginx", args: args, asRoot: true})
			h.awaitListening(80, true)
			nginx.ExpectStderr(test.settled)
			_, download := h.send(80, "GET /file HTTP/1.0")
			nginx.stop()
			h.awaitListening(80, false)
			outlastDefaultGrace()
			if got, err := io.Copy(io.Discard, download); (got == size) != test.drains {
				t.Errorf("%d of %d bytes came (%v)%s", got, size, err, nginx)
			}
			h.wantExit(nginx.Process, 0)
		})
	}
}

// drainGunicorn stops a container in the middle of a request, which has to finish.
func (h host) drainGunicorn(gunicorn running) {
	h.t.Helper()
	h.awaitListening(appPort, true)
	request := h.beginRequest()
	gunicorn.stop()
	gunicorn.ExpectStderr("Handling signal: term")
	outlastDefaultGrace()
	request.finish()
}

func TestGunicornFinishesARequest(t *testing.T) {
	h := containerHost(t, server)
	gunicorn := h.run(container{name: "gunicorn", args: containerRecipe(t, "gunicorn").CommandLine()})
	h.drainGunicorn(gunicorn)
	if result := h.wantExit(gunicorn.Process, 0); strings.Contains(result.Stderr, "diewith: ") {
		t.Errorf("diewith had something to say%s", gunicorn)
	}
}

func TestGunicornFinishesARequestAfterTheScriptInFrontOfItHasDied(t *testing.T) {
	h := containerHost(t, server)
	h.WriteFile("/start", "#!/bin/sh\ngunicorn app:app\nexit\n", 0o755)
	gunicorn := h.run(container{name: "gunicorn", args: append(containerRecipe(t, "gunicorn").Entrypoint(), "/start")})
	h.drainGunicorn(gunicorn)
	h.wantExit(gunicorn.Process, 143)
}

func TestPodServesNewRequestsDuringItsStopDelay(t *testing.T) {
	h := containerHost(t, server)
	// The delay is made long enough for a busy machine, and a second SIGTERM ends it.
	pod := containerRecipe(t, "kind: Pod").With(`"--stop-delay", "2"`, `"--stop-delay", "5m"`)
	app := h.run(container{name: "app", args: pod.CommandLine()})
	h.awaitListening(appPort, true)
	h.awaitHelper(helperRuns)
	app.stop()
	outlastDefaultGrace()
	h.drainGunicorn(app)
	h.wantExit(app.Process, 0)
	h.wantHelper(helperCleanedUp)
}

func TestPodWithASharedPIDNamespaceFinishesARequest(t *testing.T) {
	h := containerHost(t, server)
	pause := h.run(container{name: "pause", args: []string{"/diewith", "pause"}})
	app := h.run(container{name: "app", args: containerRecipe(t, "shareProcessNamespace").CommandLine(), joins: "pause"})
	h.awaitHelper(helperRuns)
	h.drainGunicorn(app)
	if result := h.wantExit(app.Process, 0); strings.Contains(result.Stderr, "diewith: ") {
		t.Errorf("diewith had something to say%s", app)
	}
	h.wantHelper(helperCleanedUp)
	pause.stop()
	h.wantExit(pause.Process, 0)
}

// startPostgreSQL returns a server on a new cluster, and a client in a transaction.
func startPostgreSQL(t *testing.T, args []string) (h host, postgres running, client *testbed.Process) {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres") // the pattern is sound
	if len(found) == 0 {
		testbed.Unavailable(t, "needs Debian's postgresql")
	}
	h = containerHost(t, job)
	h.Run(`ln -sf "$1"/* /usr/local/bin
		setpriv --reuid nobody --regid nogroup --clear-groups \
			initdb --no-sync --no-locale --auth=trust --username=test -D /srv/app/data
		echo "unix_socket_directories = '/srv/app'" >>/srv/app/data/postgresql.conf`, filepath.Dir(found[0]))
	postgres = h.run(container{name: "postgres", args: args})
	postgres.ExpectStderr("ready to accept connections")
	client = h.Start("exec psql -X -h /srv/app -U test postgres")
	client.Send("begin; create table kept ();")
	client.ExpectStdout("CREATE TABLE")
	return h, postgres, client
}

func (h host) wantCleanShutdown(postgres running) {
	h.t.Helper()
	h.wantExit(postgres.Process, 0)
	h.want("pg_controldata /srv/app/data | sed -n 's/^Database cluster state: *//p'", "shut down")
}

func TestPostgreSQLShutsDownCleanlyWithAClientConnected(t *testing.T) {
	h, postgres, client := startPostgreSQL(t, containerRecipe(t, "postgres").CommandLine())
	postgres.stop()
	postgres.ExpectStderr("fast shutdown request")
	h.wantCleanShutdown(postgres)
	client.Send("commit;")
	client.ExpectStderr("terminating connection due to administrator command")
	client.Finish()
}

func TestPostgreSQLWithoutRewriteWaitsForItsClient(t *testing.T) {
	h, postgres, client := startPostgreSQL(t, containerRecipe(t, "postgres").With(`"--rewrite", "TERM:INT", `, "").CommandLine())
	postgres.stop()
	postgres.ExpectStderr("smart shutdown request")
	outlastDefaultGrace()
	client.Send(`commit; \q`)
	if result := client.Finish(); !strings.Contains(result.Stdout, "COMMIT") {
		t.Errorf("the transaction was cut off%s", client)
	}
	h.wantCleanShutdown(postgres)
}
