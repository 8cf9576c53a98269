package deployments

import (
	"strings"
	"testing"

	"github.com/diewith/diewith/test/recipe"
)

func sshLine(t *testing.T) recipe.Recipe { return recipe.Find(t, "servers.md", "ssh host") }

// sshHost has an sshd on loopback, which root's ssh knows as "host".
func sshHost(t *testing.T) host {
	t.Helper()
	h := newHost(t, job, "ssh", "sshd")
	h.WriteFile("/root/.ssh/config", "Host host\nHostName 127.0.0.1\nUser dev\nBatchMode yes\n", 0o600)
	h.Run(`useradd --create-home --shell /bin/sh --password '*' dev
		ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
		ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
		install -D -m 644 /root/.ssh/id_ed25519.pub /home/dev/.ssh/authorized_keys
		echo "127.0.0.1 $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
		systemctl start ssh`)
	return h
}

func (h host) runAndKillClient(line string) {
	h.t.Helper()
	client := h.Start("echo $$ >/run/client.pid; exec " + line)
	h.awaitHelper(helperRuns)
	h.Run("kill -KILL $(cat /run/client.pid)")
	client.Finish()
}

func TestKillingTheSSHClientEndsTheRemoteTree(t *testing.T) {
	for name, line := range map[string]recipe.Recipe{
		"as documented":      sshLine(t),
		"without --watch-fd": sshLine(t).With(" --watch-fd 0", "").With("ssh ", "ssh -n "),
	} {
		t.Run(name, func(t *testing.T) {
			h := sshHost(t)
			h.runAndKillClient(line.Text)
			h.awaitHelper(helperCleanedUp)
			h.awaitNothingLeft()
		})
	}
}

func TestKillingAClientOfASharedSSHConnectionEndsTheRemoteTree(t *testing.T) {
	h := sshHost(t)
	h.Run("systemd-run --quiet --uid root ssh -N -M -S /run/shared host")
	h.Await("test -S /run/shared")
	h.runAndKillClient(sshLine(t).With("ssh ", "ssh -S /run/shared ").Text)
	h.awaitHelper(helperCleanedUp)
	h.awaitNothingLeft()
	h.Run("ssh -S /run/shared -O check host")
}

func TestKillingTheSSHClientLeavesATreeThatIsNotWrapped(t *testing.T) {
	h := sshHost(t)
	line := sshLine(t)
	h.runAndKillClient(line.With(line.Field(`'(.* -- )`), "").Text)
	h.Await("! pgrep -u dev -x sshd")
	outlastDefaultGrace()
	h.want("pgrep -c -u dev -x 'app|helper'", "2")
}

func TestEndOfTheSSHClientsInputEndsTheRemoteTree(t *testing.T) {
	h := sshHost(t)
	result := h.Try(sshLine(t).With("ssh ", "ssh -n ").Text)
	if result.Code != 143 || !strings.Contains(result.Stderr, "descriptor 0") {
		t.Errorf("got %+v", result)
	}
	h.awaitNothingLeft()
}
