package deployments

import (
	"strings"
	"testing"

	"github.com/diewith/diewith/test/recipe"
	"github.com/diewith/diewith/test/testbed"
)

// podmanHost has a Podman that needs no registry, network or cgroup controller.
func podmanHost(t *testing.T, app string, tools ...string) host {
	t.Helper()
	h := containerHost(t, app, append(tools, "podman")...)
	// Overlays do not nest without limit, and the host's root is one already.
	h.WriteFile("/etc/containers/storage.conf", `[storage]
driver = "vfs"
runroot = "/run/containers/storage"
graphroot = "/var/lib/containers/storage"
`, 0o644)
	h.WriteFile("/etc/containers/containers.conf", `[containers]
netns = "host"
pids_limit = 0
default_ulimits = []
volumes = ["/srv/app:/srv/app"]
[engine]
runtime = "runc"
pull_policy = "never"
`, 0o644)
	return h
}

// podmanRun runs a recipe's line, with the host's files in place of the image "app".
func (h host) podmanRun(line recipe.Recipe, command ...string) *testbed.Process {
	h.t.Helper()
	return h.Start("exec "+line.Field(`(?m)^(podman run .*) app$`)+` --name app --workdir /srv/app --rootfs /run/image "$@"`, command...)
}

// drainUnderPodman is drainGunicorn with "podman stop", which waits for the container.
func (h host) drainUnderPodman(app *testbed.Process) {
	h.t.Helper()
	h.awaitListening(appPort, true)
	h.awaitHelper(helperRuns)
	request := h.beginRequest()
	stop := h.Start("podman stop --time 60 app")
	app.ExpectStderr("Handling signal: term")
	outlastDefaultGrace()
	request.finish()
	h.wantExit(stop, 0)
	h.wantExit(app, 0)
}

func TestPodmanBuildsTheDockerfileAndStopsItsContainer(t *testing.T) {
	h := podmanHost(t, job, "busybox")
	h.WriteFile("/tmp/context/Dockerfile", containerRecipe(t, "FROM scratch").Text, 0o644)
	h.Run("cd /tmp/context; cp /diewith /app .; podman build --pull=never --tag app .")
	// Our app is a script, so it is lent a shell.
	app := h.Start("exec podman run --name app -v $(command -v busybox):/bin/sh -v /usr/local/bin/helper:/bin/helper localhost/app")
	h.awaitHelper(helperRuns)
	h.Run("podman stop app")
	h.wantExit(app, 143)
	h.wantHelper(helperCleanedUp)
}

func TestPodmanTakesDiewithAsItsInit(t *testing.T) {
	h := podmanHost(t, server)
	app := h.podmanRun(containerRecipe(t, "--init-path"), "/app")
	h.awaitHelper(helperRuns)
	h.Run("podman exec app cmp /proc/1/exe /diewith")
	// An orphan becomes a zombie unless PID 1 reaps it.
	orphan := h.Run(`podman exec app sh -c 'true & echo $!'`)
	h.Await(`podman exec app test ! -e "/proc/$1"`, strings.TrimSpace(orphan))
	h.drainUnderPodman(app)
	h.wantHelper(helperRuns) // like catatonit, it exits with the command
}

func TestPodmanTakesItsInitFromItsConfiguration(t *testing.T) {
	h := podmanHost(t, job)
	h.WriteFile("/etc/containers/containers.conf.d/init.conf", containerRecipe(t, "init_path").Text, 0o644)
	h.Run("podman run --init --rootfs /run/image cmp /proc/1/exe /diewith")
}

func TestPodmanTakesDiewithAsThePauseProcessOfAPod(t *testing.T) {
	h := podmanHost(t, job)
	h.Run(containerRecipe(t, "libexec").Text)
	h.Run("podman pod create --network host --infra-name infra pod; podman pod start pod")
	h.Run(`cmp "/proc/$(podman inspect --format '{{.State.Pid}}' infra)/exe" /diewith`)
	h.Run("podman pod stop pod")
	h.want("podman inspect --format '{{.State.Status}} {{.State.ExitCode}}' infra", "exited 0")
}

func TestGraceFromTheEnvironmentAppliesUnderAnotherInit(t *testing.T) {
	h := podmanHost(t, server, "catatonit")
	line := containerRecipe(t, "docker run --init").With("docker", "podman")
	h.drainUnderPodman(h.podmanRun(line, containerRecipe(t, "FROM scratch").CommandLine()...))
	h.wantHelper(helperCleanedUp)
}
