// Package container ends the container of a server that is "docker run", or the same
// with another engine's client. The engine owns that container, so ending the client's
// process tree leaves it running.
//
// The container is known by a label with a random value. Unlike --cidfile, a label
// is there from the moment the container is, leaves that flag to the user, and needs
// no file, which a client that is confined, as by snap, could not write for us.
package container

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/diewith/diewith/internal/format/text"
)

// Command is a command line that runs a container in the foreground.
type Command struct {
	// engine is the program with its global flags, which say which engine is meant.
	engine []string
	// verb is "run" or "container run", and rest is what follows it.
	verb, rest []string
	removes    bool
}

// appleEngine is the client of Apple's engine. The other clients all follow Docker's.
const appleEngine = "container"

func isEngine(program string) bool {
	engines := []string{"docker", "docker.exe", "podman", "podman-remote", "nerdctl", "nerdctl.lima", "finch", appleEngine}
	return slices.Contains(engines, filepath.Base(program))
}

// Involved reports whether a command line seems to put its server in a container,
// even in a way that Parse does not know, such as through a shell or with exec.
func Involved(command []string) bool {
	words := strings.FieldsFunc(strings.Join(command, " "), func(r rune) bool { return strings.ContainsRune(" \t\n\"';&|(", r) })
	at := slices.IndexFunc(words, func(word string) bool { return isEngine(word) || isEngine(strings.TrimSuffix(word, "-compose")) })
	return at >= 0 && slices.ContainsFunc(words[at:], func(word string) bool {
		return slices.Contains([]string{"run", "exec", "start", "attach", "up"}, word)
	})
}

// Parse recognises a container's run. A detached one is meant to stay, and is not found.
func Parse(command []string) (run Command, found bool) {
	if len(command) == 0 || !isEngine(command[0]) {
		return run, false
	}
	_, rest := readFlags(command[1:], "Drv", globalSwitches)
	run.engine = command[:len(command)-len(rest)]
	for _, verb := range [][]string{{"run"}, {"container", "run"}} {
		if len(rest) > len(verb) && slices.Equal(rest[:len(verb)], verb) {
			on, _ := readFlags(rest[len(verb):], "diPqt", runSwitches)
			run.verb, run.rest, run.removes = verb, rest[len(verb):], on["rm"] || on["rmi"] || on["remove"]
			return run, !on["d"] && !on["detach"]
		}
	}
	return run, false
}

// The long flags that take no value, in any client.
const (
	globalSwitches = "debug debug-full experimental help insecure-registry kube-hide-dupe noout remote selinux-enabled syslog " +
		"tls tlsverify trace transient-store version"
	runSwitches = "detach disable-content-trust env-host help http-proxy init interactive no-dns no-healthcheck no-hostname no-hosts " +
		"oom-kill-disable passwd privileged publish-all quiet read-only read-only-tmpfs remove replace rm rmi rootfs rosetta sig-proxy " +
		"ssh tls-verify tty unsetenv-all use-api-socket virtualization"
)

// readFlags returns which switches are on among the flags that args start with,
// and the words after those flags. A word that starts with a dash is never taken
// for a value, so that a switch newer than our lists cannot hide a --detach.
func readFlags(args []string, shortSwitches, longSwitches string) (on map[string]bool, rest []string) {
	on = map[string]bool{}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && args[0] != "--" {
		name, value, attached := strings.Cut(args[0][1:], "=")
		name, isLong := strings.CutPrefix(name, "-")
		for !isLong && len(name) > 1 && strings.Contains(shortSwitches, name[:1]) { // as in -itd
			on[name[:1]], name = true, name[1:]
		}
		args = args[1:]
		switch {
		case isLong && slices.Contains(strings.Fields(longSwitches), name), !isLong && strings.Contains(shortSwitches, name):
			isOn, _ := strconv.ParseBool(value) // the client refuses any other value
			on[name] = isOn || !attached
		case !attached && (isLong || len(name) == 1) && len(args) > 0 && !strings.HasPrefix(args[0], "-"):
			args = args[1:]
		}
	}
	return on, args
}

// EngineProcesses matches the command lines of what Podman, having no daemon, starts
// under its client. They are to be spared. Some serve other containers too, and a
// container whose conmon is killed stays in Podman's records as stopping.
const EngineProcesses = `^(\S*/)?(conmon|conmonrs|aardvark-dns|slirp4netns|pasta|pasta\.avx2|rootlessport|fuse-overlayfs|catatonit -P)( |$)`

// ending stops the container. The client has passed the stop's signal on, and the
// grace period is over, so one more second is only for a client that did not.
//
// An image that was committed from the container has its label too, and so do that
// image's containers, which are not ours. The engine's stderr may be a dead pipe.
const ending = `(
engine() { %[1]s "$@" 2>/dev/null; }
for id in $(engine ps --all --quiet --filter label=%[2]s=%[3]s); do
	case $(engine image inspect "$(engine container inspect --format '{{.Image}}' "$id")") in *%[3]s*) continue ;; esac
	engine stop -t 1 "$id" >/dev/null
	if %[4]t; then engine rm --force --volumes "$id" >/dev/null; fi
	[ -z "$(engine ps --quiet --filter "id=$id")" ] || echo "diewith: warning: container $id could not be stopped" >&2
done
)
`

// appleEnding is ending for Apple's client, whose list has no filter.
const appleEnding = `(
engine() { %[1]s "$@" 2>/dev/null; }
for id in $(engine list --all --quiet); do
	case $(engine inspect "$id") in *%[2]s*%[3]s*) ;; *) continue ;; esac
	engine stop -t 1 "$id" >/dev/null
	if %[4]t; then engine delete --force "$id" >/dev/null; fi
	! engine list --quiet | grep -qxF "$id" || echo "diewith: warning: container $id could not be stopped" >&2
done
)
`

// Label returns the command line with a label that no other container has, and the
// lines of a shell script that end the container with that label, if there is one.
func (r Command) Label() (command []string, script string) {
	const key = "diewith.run"
	value := fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64())
	script = ending
	if filepath.Base(r.engine[0]) == appleEngine {
		script = appleEnding
	}
	return slices.Concat(r.engine, r.verb, []string{"--label", key + "=" + value}, r.rest),
		fmt.Sprintf(script, text.ShellLine(r.engine), key, value, r.removes)
}
