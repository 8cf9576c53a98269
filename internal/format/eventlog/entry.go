package eventlog

import (
	"fmt"
	"time"

	"github.com/diewith/diewith/internal/format/text"
)

// Level says how much is logged. The zero value is the default.
type Level int8

// The levels.
const (
	Error   Level = -1 // why nothing could be started; -q keeps only these
	Notice  Level = 0  // a tree was ended, or something went wrong
	Verbose Level = 1  // every step
)

// Options says what to log and how.
type Options struct {
	Level Level
	JSON  bool
	// File is appended to in place of stderr.
	File string
	// FileOnly keeps even a failure to start out of stderr, if there is a File.
	FileOnly bool
	// StatusFd, if not 0, stands in for stderr. Each line is a JSON event "log" there.
	StatusFd int
	// Unqueued writes each line at once, and so may block.
	Unqueued bool
}

// Entry is one line of the log.
type Entry struct {
	Level Level
	// Time is when it happened; the zero value means now.
	Time  time.Time
	Event string
	// PID is the process that the event is about.
	PID int
	// Message is logged with its secrets hidden.
	Message string
	// Fields appear in JSON only. Text has Message alone.
	Fields []Field
	// Vital says that the entry is queued even if the queue is full.
	Vital bool
}

// Field is a named JSON value. A string or a list of strings is logged with its secrets hidden.
type Field struct {
	name  string
	value any
}

// With makes a field. It takes no named type, whose secrets would go unhidden.
func With[T string | []string | int | uint32 | uint64 | float64](name string, value T) Field {
	switch words := any(value).(type) {
	case string:
		return Field{name, text.HideSecrets(words)}
	case []string:
		return Field{name, text.HideSecretArgs(words)}
	}
	return Field{name, value}
}

func (e Entry) stamp() string {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	return e.Time.UTC().Format("2006-01-02T15:04:05.000000Z")
}

func (o Options) format(entry Entry) []byte {
	entry.Message = text.HideSecrets(entry.Message)
	if o.StatusFd != 0 && o.File == "" {
		o.JSON, entry.Event = true, "log"
	}
	if !o.JSON {
		line := "diewith: " + text.Printable(entry.Message) + "\n"
		if o.File != "" { // whatever collects stderr adds its own times
			line = entry.stamp() + " " + line
		}
		return []byte(line)
	}
	fields := append([]Field{{"event", entry.Event}, {"pid", entry.PID}}, entry.Fields...)
	if entry.Message != "" {
		fields = append(fields, Field{"message", entry.Message})
	}
	line := fmt.Appendf(nil, `{"time":%q`, entry.stamp())
	for _, field := range fields {
		value, _ := text.JSON(field.value, "")
		line = fmt.Appendf(line, ",%q:%s", field.name, value)
	}
	return append(line, "}\n"...)
}
