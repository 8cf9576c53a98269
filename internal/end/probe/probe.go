// Package probe answers two questions that only another process can: whether a
// signal went to our whole process group, and who adopts our orphans. Each probe
// is a plain fork that runs no Go runtime, so it costs almost nothing.
package probe
