package diewith

// Run describes a run.
type Run struct {
	Name, Scope string
	// PID is the process that stands for the run: the watcher of a command that
	// was started, or the child that was adopted.
	PID int
}
