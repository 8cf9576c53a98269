package eventlog

import (
	"strconv"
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

// Field is a named JSON value.
type Field struct {
	name  string
	value []byte
}

// Int makes a numeric field.
func Int(name string, value int) Field {
	return Field{name, strconv.AppendInt(nil, int64(value), 10)}
}

// Uint makes a numeric field that may not fit an int, such as a size in bytes.
func Uint(name string, value uint64) Field { return Field{name, strconv.AppendUint(nil, value, 10)} }

// Seconds makes a field that gives a duration in seconds.
func Seconds(name string, value time.Duration) Field {
	return Field{name, strconv.AppendFloat(nil, value.Seconds(), 'f', 6, 64)}
}

// String makes a text field, with its secrets hidden.
func String(name, value string) Field {
	return Field{name, text.AppendJSON(nil, text.HideSecrets(value))}
}

// Strings makes a field that is an array of text, such as a command's arguments, with
// its secrets hidden.
func Strings(name string, values []string) Field {
	return Field{name, text.AppendJSONList(nil, text.HideSecretArgs(values))}
}

const timeLayout = "2006-01-02T15:04:05.000000Z"

func (o Options) format(entry Entry) []byte {
	if entry.Time.IsZero() {
		entry.Time = time.Now()
	}
	entry.Message = text.HideSecrets(entry.Message)
	if o.StatusFd != 0 && o.File == "" {
		o.JSON, entry.Event = true, "log"
	}
	line := make([]byte, 0, 256)
	if !o.JSON {
		// Whatever collects stderr adds its own times; a file has no one to.
		if o.File != "" {
			line = append(entry.Time.UTC().AppendFormat(line, timeLayout), ' ')
		}
		line = append(line, "diewith: "...)
		return append(append(line, text.Printable(entry.Message)...), '\n')
	}
	line = entry.Time.UTC().AppendFormat(append(line, `{"time":"`...), timeLayout)
	line = text.AppendJSON(append(line, `","event":`...), entry.Event)
	line = strconv.AppendInt(append(line, `,"pid":`...), int64(entry.PID), 10)
	for _, field := range entry.Fields {
		line = append(text.AppendJSON(append(line, ','), field.name), ':')
		line = append(line, field.value...)
	}
	if entry.Message != "" {
		line = text.AppendJSON(append(line, `,"message":`...), entry.Message)
	}
	return append(line, "}\n"...)
}
