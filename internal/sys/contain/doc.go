// Package contain has the kernel hold a run's processes: in a cgroup v2 of their
// own, or in a PID namespace that ends with its keeper.
package contain
