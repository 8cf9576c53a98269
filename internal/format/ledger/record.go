// Package ledger keeps one small file for each run, so that runs can be listed
// and, after a crash, ended. docs/formats.md gives the format.
package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/format/text"
	"github.com/diewith/diewith/internal/sys/proc"
)

const (
	// Version is the format that this release writes, and the newest it reads.
	Version = 1
	// MaxSize bounds a record, so that reading one takes bounded memory.
	MaxSize = 64 << 10
)

// Process is a proc.Identity as a record spells it.
type Process struct {
	PID    int        `json:"pid"`
	Birth  proc.Birth `json:"birth"`
	Serial uint64     `json:"serial,omitempty"`
}

// Gone reports whether the process has certainly exited.
func (p Process) Gone() bool { return proc.Identity(p).Gone() }

// Record describes a run. It holds no arguments and no environment, which
// often carry tokens.
type Record struct {
	// Version is filled in by Parse.
	Version int    `json:"version"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	Scope   string `json:"scope"`
	// Directory is the working directory, with unprintable bytes escaped.
	Directory string `json:"directory,omitempty"`
	// Grace is the run's grace period as --grace spells it, or "" if that is not known.
	Grace string `json:"grace,omitempty"`
	// Signal asks the tree to exit, and CommandSignal the command. 0 means SIGTERM.
	Signal        int `json:"signal,omitempty"`
	CommandSignal int `json:"command_signal,omitempty"`
	// Order is as --order spells it, or "" for the default.
	Order string `json:"order,omitempty"`
	// Within lists the runs that this one is nested in.
	Within []string `json:"within"`
	// Boot and Namespace say where the PIDs have their meaning.
	Boot      string `json:"boot"`
	Namespace string `json:"namespace"`
	// TimeNamespace is "" for the machine's own. Start times differ in another.
	TimeNamespace string `json:"time_namespace,omitempty"`
	// NoLauncher says that Launcher is only the parent, and is not watched.
	NoLauncher bool `json:"no_launcher,omitempty"`
	// NoSubreaper says that even a live keeper needs the marker to find its tree.
	NoSubreaper bool    `json:"no_subreaper,omitempty"`
	User        int     `json:"uid"`
	Terminal    uint64  `json:"tty"`
	Launcher    Process `json:"launcher"`
	Front       Process `json:"front"`
	Keeper      Process `json:"keeper"`
	// Adopters and Coalition are the front's proc.Surroundings.
	Adopters  []int  `json:"adopters,omitempty"`
	Coalition uint64 `json:"coalition,omitempty"`

	Spare         []string `json:"spare"`
	SpareDetached bool     `json:"spare_detached"`
	SpareInUse    bool     `json:"spare_in_use,omitempty"`
	// SpareJobsInUse is the narrower rule, which a run has by default.
	SpareJobsInUse bool `json:"spare_jobs_in_use,omitempty"`
	// SpareAgent names the agent that the command is, if what it detaches is to stay.
	SpareAgent string `json:"spare_agent,omitempty"`
	Contain    string `json:"contain"`
	Cgroup     string `json:"cgroup"`

	// Sleep is nil unless the run is a proxy that lets its server sleep. Front and Keeper
	// are then both the proxy, and each waking of the server is a run nested in this one.
	Sleep *Sleep `json:"sleep,omitempty"`

	// Spawn is zero until the command has started.
	Spawn Spawn `json:"-"`
	// Survivors are the processes that the keeper had to leave.
	Survivors []Process `json:"-"`
}

// Sleep is the state of an MCP server under mcp run --sleep.
type Sleep struct {
	Asleep bool `json:"asleep"`
	// Since is when it last fell asleep or was started, in seconds since the epoch.
	Since int64 `json:"since"`
	// Why says what keeps it awake, as a clause such as "it has been called".
	Why string `json:"why"`
	// Saved is the bytes of memory that the server had when it was put to sleep. It is 0 while it is awake.
	Saved uint64 `json:"saved,omitempty"`
}

// Locate fills in where the run is. front is this process's row, and launcher is
// 0 if none is watched.
func (r *Record) Locate(front proc.Info, launcher int) {
	r.Front, r.User, r.Terminal = Process(front.Identity), os.Getuid(), front.TTY
	r.Launcher.PID, r.NoLauncher = cmp.Or(launcher, front.PPID), launcher == 0
	if info, err := proc.Read(r.Launcher.PID); err == nil {
		r.Launcher = Process(info.Identity)
	}
	r.Namespace, r.TimeNamespace = proc.Namespace(), proc.TimeNamespace()
	r.Boot, _ = proc.Boot()
	around := proc.OwnSurroundings()
	r.Adopters, r.Coalition = around.Adopters, around.Coalition
	directory, _ := unix.Getwd()
	r.Directory = text.Printable(directory)
}

// CompareAge orders runs from the earliest to the latest.
func (r *Record) CompareAge(other *Record) int {
	return cmp.Or(cmp.Compare(r.Keeper.Birth, other.Keeper.Birth), cmp.Compare(r.Keeper.PID, other.Keeper.PID))
}

// Spawn is a record's second line: the command as it was started.
type Spawn struct {
	Command      Process `json:"command"`
	Group        int     `json:"pgid"`
	Session      int     `json:"sid"`
	SessionToken string  `json:"session_token"`
}

// survivorsLine is a record's third line.
type survivorsLine struct {
	Survivors *[]Process `json:"survivors"`
}

// SpawnOf describes a command that has just been started.
func SpawnOf(command proc.Info) Spawn {
	return Spawn{Command: Process(command.Identity), Group: command.PGID, Session: command.SID, SessionToken: proc.SessionToken(command.SID)}
}

// object builds one line of JSON. encoding/json would cost every run its
// reflection set-up; a test holds the two to the same result.
type object []byte

func (o object) key(name string) object {
	opener := byte(',')
	if len(o) == 0 {
		opener = '{'
	}
	return append(text.AppendJSON(append(o, opener), name), ':')
}

func (o object) text(name, value string) object { return text.AppendJSON(o.key(name), value) }

func (o object) number(name string, value int) object {
	return strconv.AppendInt(o.key(name), int64(value), 10)
}

// numbers takes at least one value.
func (o object) numbers(name string, values []int) object {
	o, opener := o.key(name), byte('[')
	for _, value := range values {
		o, opener = strconv.AppendInt(append(o, opener), int64(value), 10), ','
	}
	return append(o, ']')
}

func (o object) unsigned(name string, value uint64) object {
	return strconv.AppendUint(o.key(name), value, 10)
}

func (o object) flag(name string, value bool) object { return strconv.AppendBool(o.key(name), value) }

func (o object) list(name string, values []string) object {
	return text.AppendJSONList(o.key(name), values)
}

func (o object) process(name string, p Process) object {
	inner := object(nil).number("pid", p.PID).unsigned("birth", uint64(p.Birth))
	if p.Serial != 0 {
		inner = inner.unsigned("serial", p.Serial)
	}
	return append(append(o.key(name), inner...), '}')
}

func (o object) line() []byte { return append(o, "}\n"...) }

func (r *Record) encode() []byte {
	o := make(object, 0, 512).number("version", Version).text("id", r.ID).text("name", r.Name).text("scope", r.Scope).
		list("within", r.Within).text("boot", r.Boot).text("namespace", r.Namespace)
	if r.TimeNamespace != "" {
		o = o.text("time_namespace", r.TimeNamespace)
	}
	if r.Directory != "" {
		o = o.text("directory", r.Directory)
	}
	if r.Grace != "" {
		o = o.text("grace", r.Grace)
	}
	if r.Signal != 0 {
		o = o.number("signal", r.Signal).number("command_signal", r.CommandSignal)
	}
	if r.Order != "" {
		o = o.text("order", r.Order)
	}
	if r.SpareJobsInUse {
		o = o.flag("spare_jobs_in_use", true)
	}
	if r.SpareAgent != "" {
		o = o.text("spare_agent", r.SpareAgent)
	}
	if len(r.Adopters) > 0 {
		o = o.numbers("adopters", r.Adopters)
	}
	if r.Coalition != 0 {
		o = o.unsigned("coalition", r.Coalition)
	}
	if r.NoLauncher {
		o = o.flag("no_launcher", true)
	}
	if r.SpareInUse {
		o = o.flag("spare_in_use", true)
	}
	if r.NoSubreaper {
		o = o.flag("no_subreaper", true)
	}
	if r.Sleep != nil {
		inner := object(strconv.AppendInt(object(nil).flag("asleep", r.Sleep.Asleep).key("since"), r.Sleep.Since, 10)).text("why", r.Sleep.Why)
		if r.Sleep.Saved != 0 {
			inner = inner.unsigned("saved", r.Sleep.Saved)
		}
		o = append(append(o.key("sleep"), inner...), '}')
	}
	return o.number("uid", r.User).unsigned("tty", r.Terminal).
		process("launcher", r.Launcher).process("front", r.Front).process("keeper", r.Keeper).
		list("spare", r.Spare).flag("spare_detached", r.SpareDetached).
		text("contain", r.Contain).text("cgroup", r.Cgroup).line()
}

func (s Spawn) encode() []byte {
	return object(nil).process("command", s.Command).number("pgid", s.Group).number("sid", s.Session).
		text("session_token", s.SessionToken).line()
}

// Parse reads a record's file.
func Parse(data []byte) (Record, error) {
	if len(data) > MaxSize {
		return Record{}, fmt.Errorf("it is larger than %d bytes", MaxSize)
	}
	first, second, _ := bytes.Cut(data, []byte{'\n'})
	var record Record
	// A newer format may give a field another type, and the version is still
	// filled in then.
	err := json.Unmarshal(first, &record)
	switch {
	case record.Version > Version:
		return Record{}, fmt.Errorf("its format %d is newer than this diewith's %d; upgrade diewith", record.Version, Version)
	case err != nil:
		return Record{}, fmt.Errorf("it is truncated or damaged: %w", err)
	case record.Version < 1 || record.ID == "" || record.Front.PID <= 0 || record.Keeper.PID <= 1:
		return Record{}, errors.New("it lacks a version, an ID or diewith's processes")
	}
	// A second line without its end is being written, or was cut off by a full
	// disk. The first is enough to find the tree by.
	line, third, whole := bytes.Cut(second, []byte{'\n'})
	if whole {
		if err := json.Unmarshal(line, &record.Spawn); err != nil {
			return Record{}, fmt.Errorf("its second line is damaged: %w", err)
		}
	}
	if bytes.HasSuffix(third, []byte{'\n'}) {
		_ = json.Unmarshal(third, &survivorsLine{&record.Survivors}) // the rest is enough to act on
	}
	return record, nil
}
