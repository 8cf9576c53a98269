package deployments

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// containerHost has an image in /run/image: the host's own files, with /diewith and /app.
func containerHost(t *testing.T, app string, tools ...string) host {
	t.Helper()
	h := newHost(t, app, append(tools, "runc", "ss")...)
	h.Run(`cp /usr/local/bin/diewith /usr/local/bin/app /
		mkdir /run/image
		mount --bind / /run/image`)
	return h
}

// container is what runc is to run. It shares the host's network and /srv/app.
type container struct {
	name string
	args []string
	// asRoot gives what nginx needs. Otherwise it runs as nobody, with no
	// capability and a read-only root.
	asRoot bool
	// joins names a container whose PID namespace it shares.
	joins string
}

// running is a container that runc waits for.
type running struct {
	*testbed.Process
	host host
	name string
}

type object = map[string]any

func (h host) run(c container) running {
	h.t.Helper()
	user, capabilities := testbed.Nobody, []string{}
	if c.asRoot {
		user, capabilities = 0, []string{"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_KILL", "CAP_NET_BIND_SERVICE", "CAP_SETGID", "CAP_SETUID"}
	}
	pidNamespace := object{"type": "pid"}
	if c.joins != "" {
		pidNamespace["path"] = "/proc/" + strings.TrimSpace(h.Await(`cat "/run/$1/pid" 2>/dev/null`, c.joins)) + "/ns/pid"
	}
	mounts := []object{
		{"type": "proc", "source": "proc", "destination": "/proc"},
		{"type": "bind", "source": "/srv/app", "destination": "/srv/app", "options": []string{"bind"}},
	}
	for _, dir := range []string{"/dev", "/dev/shm", "/run", "/tmp"} {
		mounts = append(mounts, object{"type": "tmpfs", "source": "tmpfs", "destination": dir, "options": []string{"mode=1777"}})
	}
	spec, err := json.Marshal(object{
		"ociVersion": "1.0.2", "root": object{"path": "/run/image", "readonly": !c.asRoot}, "mounts": mounts,
		"process": object{
			"args": c.args, "cwd": "/srv/app", "env": []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin", "PGDATA=/srv/app/data"},
			"user": object{"uid": user, "gid": user}, "noNewPrivileges": true,
			"capabilities": object{"bounding": capabilities, "permitted": capabilities, "effective": capabilities},
		},
		"linux": object{"cgroupsPath": "/" + c.name, "namespaces": []object{pidNamespace, {"type": "mount"}, {"type": "ipc"}}},
	})
	h.check(err)
	h.WriteFile("/run/"+c.name+"/config.json", string(spec), 0o644)
	return running{h.Start(`cd "/run/$1"; exec runc run --pid-file pid "$1"`, c.name), h, c.name}
}

// stop sends SIGTERM to the container's first process, as Docker and the kubelet do.
func (r running) stop() {
	r.host.t.Helper()
	r.host.Run(`runc kill "$1" TERM`, r.name)
}

func (h host) wantExit(p *testbed.Process, code int) testbed.Result {
	h.t.Helper()
	result := p.Finish()
	if result.Code != code {
		h.t.Errorf("exit status %d, want %d%s", result.Code, code, p)
	}
	return result
}

// awaitListening waits until a port is open, or until it is closed.
func (h host) awaitListening(port int, open bool) {
	h.t.Helper()
	h.Await(`if ss -Hltn "sport = $1" | grep -q .; then $2; else ! $2; fi`, fmt.Sprint(port), fmt.Sprint(open))
}
