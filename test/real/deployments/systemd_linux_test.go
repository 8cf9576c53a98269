package deployments

import (
	"strconv"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/recipe"
)

func unit(t *testing.T) recipe.Recipe { return recipe.Find(t, "servers.md", "[Service]") }

// install adds the unit, and in a drop-in what only our app needs.
func (h host) install(service recipe.Recipe) {
	h.t.Helper()
	h.WriteFile("/etc/systemd/system/app.service", service.Text, 0o644)
	h.WriteFile("/etc/systemd/system/app.service.d/app.conf", "[Service]\nUser=daemon\nWorkingDirectory=/srv/app\n", 0o644)
	h.Run("systemctl daemon-reload")
}

func (h host) startService(service recipe.Recipe) {
	h.t.Helper()
	h.install(service)
	h.Run("systemctl start app")
	h.awaitHelper(helperRuns)
}

func (h host) awaitService(state, result string) {
	h.t.Helper()
	h.Await(`test "$(systemctl show --value -p ActiveState app) $(systemctl show --value -p Result app)" = "$1 $2"`, state, result)
}

func TestServiceIsActiveOnceTheAppSaysThatItIsReady(t *testing.T) {
	h := newHost(t, server)
	h.install(unit(t))
	h.Run("systemctl start app")
	h.beginRequest().finish() // at the first try
	h.want("systemctl show --value -p StatusText app", "Gunicorn arbiter booted")
	h.want("cat /proc/$(systemctl show --value -p MainPID app)/comm", "diewith")
	h.want("journalctl --sync; journalctl --quiet --unit app | grep 'diewith: ' || :", "")
}

func TestServiceStopLetsARequestFinishAndThenEndsTheHelper(t *testing.T) {
	h := newHost(t, server)
	h.startService(unit(t))
	request := h.beginRequest()
	h.Run("systemctl stop --no-block app")
	h.Await("journalctl --unit app | grep -q 'Handling signal: term'")
	outlastDefaultGrace()
	h.wantHelper(helperRuns)
	request.finish()
	h.awaitService("inactive", "success")
	h.wantHelper(helperCleanedUp)
	h.awaitNothingLeft()
}

func TestServiceThatSIGTERMKillsHasStoppedSuccessfully(t *testing.T) {
	h := newHost(t, job)
	h.startService(unit(t).With("Type=notify", "Type=exec"))
	h.Run("systemctl stop app")
	h.want("systemctl show --value -p Result app", "success")
	h.wantHelper(helperCleanedUp)
}

func TestServiceReloadReplacesTheWorkerAndDropsNoRequest(t *testing.T) {
	h := newHost(t, server)
	h.startService(unit(t))
	before := h.beginRequest()
	h.Run("systemctl reload app")
	after := h.beginRequest().finish() // the only old worker is busy
	before.finish()
	if after.master != before.master || after.worker == before.worker {
		t.Errorf("master %d and worker %d became %d and %d", before.master, before.worker, after.master, after.worker)
	}
	h.want("journalctl --sync; journalctl --unit app | grep -c 'Handling signal: hup'", "1")
	h.wantHelper(helperRuns)
}

func (h host) crashMaster() (master int) {
	h.t.Helper()
	master = h.beginRequest().finish().master
	h.Run(`kill -KILL "$1"`, strconv.Itoa(master))
	return master
}

func TestServiceRestartsAfterACrashOnceTheOldTreeIsGone(t *testing.T) {
	h := newHost(t, server)
	h.startService(unit(t))
	crashed := h.crashMaster()
	h.awaitHelper(helperCleanedUp + " " + helperRuns)
	h.awaitService("active", "success")
	if h.beginRequest().finish().master == crashed {
		t.Errorf("the old master's worker still serves")
	}
	h.want("systemctl show --value -p NRestarts app", "1")
	h.want("journalctl --sync; journalctl --unit app | grep -c 'code=killed, status=9/KILL'", "1")
}

func TestServiceWithoutReraiseIsNotRestarted(t *testing.T) {
	h := newHost(t, server)
	h.startService(unit(t).With(" --reraise", ""))
	h.crashMaster()
	h.awaitService("failed", "exit-code")
	h.want("systemctl show --value -p ExecMainStatus app", "137")
	h.want("systemctl show --value -p NRestarts app", "0")
}

// newClaimingHost starts an app that makes itself the service's main process.
func newClaimingHost(t *testing.T, service recipe.Recipe) (h host, app string) {
	h = newHost(t, job)
	h.WriteFile("/usr/local/bin/app", "#!/bin/sh\nsystemd-notify --ready --pid=$$\nexec sh /mnt/testdata/job\n", 0o755)
	h.startService(service)
	app = strings.TrimSpace(h.Run("systemctl show --value -p MainPID app"))
	h.want("cat /proc/"+app+"/comm", "sh")
	return h, app
}

func TestAppThatClaimsToBeTheMainProcessIsStoppedGracefully(t *testing.T) {
	for name, service := range map[string]recipe.Recipe{
		"as it is": unit(t),
		"hardened": unit(t).With("KillMode=", "ProtectSystem=strict\nPrivateTmp=yes\nReadWritePaths=/srv/app\nKillMode="),
	} {
		t.Run(name, func(t *testing.T) {
			h, _ := newClaimingHost(t, service)
			h.Run("systemctl stop app")
			h.wantHelper(helperCleanedUp)
			h.want("systemctl show --value -p Result app", "success")
		})
	}
}

func TestAppThatClaimsToBeTheMainProcessIsRestartedAfterACrash(t *testing.T) {
	h, app := newClaimingHost(t, unit(t))
	h.Run(`kill -KILL "$1"`, app)
	h.awaitHelper(helperCleanedUp + " " + helperRuns)
	h.want("systemctl show --value -p NRestarts app", "1")
}

func TestSocketStartsTheServiceAndOutlivesIt(t *testing.T) {
	h := newHost(t, server, "ss")
	h.WriteFile("/etc/systemd/system/app.socket", recipe.Find(t, "servers.md", "[Socket]").Text, 0o644)
	h.install(unit(t))
	h.Run("systemctl start app.socket")
	for range 2 {
		h.awaitService("inactive", "success")
		h.beginRequest().finish()
		h.want(`ss -Hltnp 'sport = 8080' | grep -o '"[^"]*"' | sort -u | xargs`, "gunicorn systemd")
		h.Run("systemctl stop app.service")
	}
}
