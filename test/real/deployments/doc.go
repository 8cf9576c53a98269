// Package deployments runs the recipes of docs/servers.md and docs/containers.md
// under their real hosts, each on a booted systemd of its own. It needs root, and
// Debian's systemd, dbus, openssh-server, cron, runc, podman, catatonit,
// busybox-static, nginx-light, gunicorn and postgresql.
package deployments
