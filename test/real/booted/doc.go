// Package booted runs the machine's own systemd as PID 1 of a throwaway
// container, for tests that need real services and logins.
//
// The container has its own PID, mount, network, cgroup, IPC and UTS
// namespaces. Its root is the machine's, under an overlay in memory, so every
// installed package is there and nothing is written to the machine. Only
// journald, D-Bus and logind start by themselves. It needs Linux and root.
package booted
