package leftovers

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/real/booted"
	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const services = "ssh cron nginx redis-server postgresql@15-main"

// laptop is a booted machine with a user, dev. Every PID here is the machine's
// own, and is used only inside it.
type laptop struct {
	*booted.Machine
	t *testing.T
}

func boot(t *testing.T) laptop {
	t.Helper()
	for _, tool := range strings.Fields("node npx chromium tmux ssh ssh-agent pgrep /usr/sbin/sshd /usr/sbin/cron /usr/sbin/nginx redis-server pg_ctlcluster") {
		testbed.RequireTool(t, tool)
	}
	for _, dir := range []string{"../../mcp", "."} {
		if _, err := os.Stat(dir + "/node_modules"); err != nil {
			testbed.Unavailable(t, "needs the packages of %s: npm ci", dir)
		}
	}
	l := laptop{booted.Boot(t, map[string]string{"/mnt/mcp": "../../mcp", "/mnt/leftovers": "."}), t}
	l.WriteFile("/etc/cron.d/host", "@reboot dev /mnt/leftovers/testdata/host mcp-cron mcp\n", 0o644)
	l.Run(`useradd --create-home --shell /bin/sh --password '*' dev
		ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
		mkdir /root/.ssh /home/dev/.ssh
		ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
		cp /root/.ssh/id_ed25519.pub /home/dev/.ssh/authorized_keys
		echo "127.0.0.1 $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
		systemctl start ` + services)
	return l
}

const overSSH = `ssh -n dev@127.0.0.1 "set -e; $1"`

// asDev logs in, and runs a script.
func (l laptop) asDev(script string) string {
	l.t.Helper()
	return l.Run(overSSH, script)
}

func (l laptop) pids(script string, args ...string) (pids []int) {
	l.t.Helper()
	for word := range strings.FieldsSeq(l.Run(script, args...)) {
		pid, err := strconv.Atoi(word)
		if err != nil {
			l.t.Fatal(err)
		}
		pids = append(pids, pid)
	}
	return pids
}

func (l laptop) alive() []int { return l.pids(`ps -e -o pid=,stat= | awk '$2 !~ /Z/ { print $1 }'`) }

type row struct {
	PID, Processes int
	ParentPID      int `json:"parent_pid"`
	State, Command string
	Reasons        []string
	Ports          []int
}

func (l laptop) parse(output string) (rows []row) {
	l.t.Helper()
	if err := json.Unmarshal([]byte(output), &rows); err != nil {
		l.t.Fatalf("%v:\n%s", err, output)
	}
	return rows
}

// host is a program that has launched a tool.
type host struct {
	name, kind string
	port       int
	// tmux names the server whose window it runs in. With "", cron has started it.
	tmux string
	// state is that of the tool once the host is killed. With "", the host lives.
	state string

	pid, tool int
	// tree is the tool and its descendants, and helpers are those that detached.
	tree, helpers []int
}

func (l laptop) startHosts() []*host {
	hosts := []*host{
		{name: "mcp-cron", kind: "mcp", state: "abandoned"},
		{name: "mcp-login", kind: "mcp", tmux: "login", state: "abandoned"},
		{name: "mcp-desktop", kind: "mcp", tmux: "desktop", state: "abandoned"},
		{name: "mcp-live", kind: "mcp", tmux: "desktop"},
		{name: "dev-dead", kind: "dev", port: 5173, tmux: "desktop", state: "suspect"},
		{name: "dev-live", kind: "dev", port: 5174, tmux: "login"},
		{name: "browser-dead", kind: "browser", port: 9222, tmux: "desktop", state: "abandoned"},
		{name: "browser-live", kind: "browser", port: 9223, tmux: "login"},
	}
	// A desktop's programs descend from the user's systemd, which is a subreaper.
	script := `tmux -L login new-session -d
		systemd-run --quiet --user --unit desktop --property Type=forking tmux -L desktop new-session -d`
	for _, h := range hosts[1:] {
		script += "\ntmux -L " + h.tmux + " new-window /mnt/leftovers/testdata/host " + h.name + " " + h.kind + " " + strconv.Itoa(h.port)
	}
	l.asDev(script)
	for _, h := range hosts {
		ready := map[string]string{"mcp": "^ready", "dev": "Local.*127.0.0.1", "browser": "DevTools listening"}[h.kind]
		l.Await(`grep -qs "$2" /home/dev/$1/log`, h.name, ready)
	}
	for _, h := range hosts {
		h.pid = l.pids(`cat /home/dev/$1/pid`, h.name)[0]
		h.tree = l.pids(`below() { for pid in $(pgrep -P $1); do echo $pid; below $pid; done; }; below $1`, strconv.Itoa(h.pid))
		h.tool = h.tree[0]
		h.helpers = l.pids(`pgrep -u dev -f "^[^ ]*crashpad_handler .*/home/dev/$1/" || :`, h.name)
	}
	return hosts
}

// startBystanders starts what is adopted, or has broken streams, on purpose.
func (l laptop) startBystanders() []int {
	l.asDev(`ssh-agent >agent.env
		redis-server --port 6380 --save "" --daemonize yes
		nohup sleep 601 >job.log 2>&1 &
		true | { nohup sleep 602 2>/dev/null & } | true
		systemd-run --quiet --user sleep 603
		(true | systemd-run --quiet --user --pipe sleep 604 | true) >/dev/null 2>&1 &
		until pgrep -fx /usr/bin/sleep.604; do sleep 0.1; done >/dev/null`)
	pids := l.pids(`pgrep -u dev -x 'ssh-agent|redis-server|tmux: server'; pgrep -u dev -f '^[a-z/]*sleep 60[1-4]'`)
	if len(pids) != 8 {
		l.t.Fatalf("the bystanders are %v, want 8:\n%s", pids, l.Run("ps -ef"))
	}
	return pids
}

// onceQuiet repeats a command of dev's until it finds nobody writing, as a browser does to
// its profile now and then.
func (l laptop) onceQuiet(command string) (output string) {
	l.t.Helper()
	for range 30 {
		output = l.asDev(command)
		if !strings.Contains(output, "still writing") {
			break
		}
	}
	return output
}

// wantListed wants the tools of the dead hosts, with their detached helpers.
func (l laptop) wantListed(hosts []*host) {
	l.t.Helper()
	rows, userManager := l.parse(l.onceQuiet("diewith orphans --json")), l.pids("pgrep -u dev -x systemd")[0]
	for _, h := range hosts {
		for _, pid := range append([]int{h.tool}, h.helpers...) {
			var got row
			if i := slices.IndexFunc(rows, func(r row) bool { return r.PID == pid }); i >= 0 {
				got = rows[i]
				rows = slices.Delete(rows, i, i+1)
			}
			switch {
			case got.State != h.state:
				l.t.Errorf("%s: process %d is %+v, want %q", h.name, pid, got, h.state)
			case h.state == "":
			case (got.ParentPID == userManager) != (h.tmux == "desktop"):
				l.t.Errorf("%s: an unexpected process adopted %+v", h.name, got)
			case pid == h.tool && (got.Processes < 2 || h.port != 0 && !slices.Contains(got.Ports, h.port)):
				l.t.Errorf("%s: want its children and its port in %+v", h.name, got)
			}
		}
	}
	for _, user := range []string{"root", "postgres", "redis", "www-data", "messagebus"} {
		rows = append(rows, l.parse(l.Run(`setpriv --reuid $1 --regid $1 --clear-groups diewith orphans --json`, user))...)
	}
	if len(rows) > 0 {
		l.t.Errorf("also listed: %+v", rows)
	}
}

func (l laptop) wantPortHolders() {
	l.t.Helper()
	for _, c := range []struct {
		user, port string
		code       int
		phrase     string
	}{
		{"root", "80", 1, "the service nginx.service of systemd (1)"},
		{"root", "80", 1, "To stop the service: sudo systemctl stop nginx.service"},
		{"postgres", "5432", 1, "the service postgresql@15-main.service"},
		{"dev", "22", 1, "is held by user 0"},
		{"dev", "5173", 0, "ended npm run dev"},
		{"dev", "5173", 0, "nothing listens on port 5173"},
	} {
		result := l.Try(`setpriv --reuid $1 --regid $1 --clear-groups diewith orphans --end --yes --port $2 2>&1`, c.user, c.port)
		if result.Code != c.code || !strings.Contains(result.Stdout, c.phrase) {
			l.t.Errorf("port %s, as %s: exit status %d, want %d and %q:\n%s", c.port, c.user, result.Code, c.code, c.phrase, result.Stdout)
		}
	}
}

func TestEveryLeftoverIsListedAndEndedAndNothingElse(t *testing.T) {
	l := boot(t)
	l.Run("loginctl enable-linger dev")
	hosts, bystanders := l.startHosts(), l.startBystanders()
	if rows := l.parse(l.asDev("diewith orphans --json")); len(rows) > 0 {
		t.Errorf("with every host alive, the list is %+v", rows)
	}
	for _, h := range hosts {
		if h.state != "" {
			l.Run(`kill -KILL $1`, strconv.Itoa(h.pid))
			l.Await(`[ "$(ps -o ppid= -p $2)" -ne $1 ]`, strconv.Itoa(h.pid), strconv.Itoa(h.tool))
		}
	}
	l.wantListed(hosts)
	t.Log("\n" + l.Run(`ssh -tt dev@127.0.0.1 'stty cols 100; diewith orphans' </dev/null`))

	// Now every service's stdout has lost its reader too.
	l.Run("systemctl stop systemd-journald.socket systemd-journald-dev-log.socket systemd-journald.service")
	l.wantListed(hosts)

	l.wantPortHolders()
	t.Log("\n" + l.onceQuiet("diewith orphans --end --yes"))
	if rows := l.parse(l.asDev("diewith orphans --json")); len(rows) > 0 {
		t.Errorf("after --end, the list is %+v", rows)
	}
	alive := l.alive()
	for _, h := range hosts {
		// A live browser's own children come and go.
		for _, pid := range slices.Concat(h.tree, h.helpers) {
			if isAlive := slices.Contains(alive, pid); isAlive && h.state != "" {
				t.Errorf("%s: process %d is left", h.name, pid)
			} else if !isAlive && h.state == "" && (h.kind != "browser" || pid == h.tool || slices.Contains(h.helpers, pid)) {
				t.Errorf("%s: process %d was ended", h.name, pid)
			}
		}
	}
	for _, pid := range bystanders {
		if !slices.Contains(alive, pid) {
			t.Errorf("the bystander %d was ended", pid)
		}
	}
	l.Run(`for unit in ` + services + `; do systemctl is-active $unit; [ $(systemctl show --value -p NRestarts $unit) = 0 ]; done`)

	// A port that is named is freed, though its holder is a daemon or runs in tmux.
	for _, port := range []string{"6380", "5174", "9223"} {
		l.asDev("diewith stop --yes --port " + port + " && diewith orphans --port " + port + " | grep 'nothing listens'")
	}
	if refusal := l.Try("diewith stop --yes --port 80"); !strings.Contains(refusal.Stderr, "sudo systemctl stop nginx.service") {
		t.Errorf("a service's port gives %+v", refusal)
	}
	l.asDev("tmux -L login has-session")
}
