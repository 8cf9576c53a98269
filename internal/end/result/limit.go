package result

import "github.com/diewith/diewith/internal/format/eventlog"

// The reasons of a run whose command itself passed a limit.
const (
	MaxMemory    Reason = "max-memory"
	MaxProcesses Reason = "max-processes"
)

// ExitLimit is the exit status of such a run.
const ExitLimit = 122

// IsLimit reports whether the reason is one of those.
func (r Reason) IsLimit() bool { return r == MaxMemory || r == MaxProcesses }

// Peak is the most that a run with a limit was seen to hold. The zero value means
// that nobody looked.
type Peak struct {
	Processes uint64
	// Memory is in bytes. HasMemory is false where that cannot be measured.
	Memory    uint64
	HasMemory bool
}

func (p Peak) fields() (fields []eventlog.Field) {
	if p.HasMemory {
		fields = append(fields, eventlog.Uint("peak_memory_bytes", p.Memory))
	}
	if p.Processes > 0 {
		fields = append(fields, eventlog.Uint("peak_processes", p.Processes))
	}
	return fields
}

// Tell writes an event that comes between the first line and the last.
func (w *StatusWriter) Tell(event eventlog.Entry) {
	if w != nil {
		w.lines.Log(event)
	}
}
