// Package leftovers proves `diewith orphans` on real leftovers, beside live
// twins and real services, on a booted systemd. It needs root, the packages of
// test/mcp and of this directory (npm ci), and Debian's systemd, dbus-user-session,
// libpam-systemd, openssh-server, cron, nginx-light, redis-server, postgresql,
// tmux, procps, chromium, screen, xvfb and xclip.
package leftovers
