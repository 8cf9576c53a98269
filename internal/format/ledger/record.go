package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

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
	// Version is filled in by Create.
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
	Spawn     Spawn `json:"-"`
	Additions `json:"-"`
}

// Additions is what a record's further lines say. Each line sets some of the fields.
type Additions struct {
	// StopGrace is the grace period, in nanoseconds, that whoever is stopping the run has asked for.
	StopGrace *time.Duration `json:"stop_grace,omitempty"`
	// KilledCount counts the processes that needed the keeper's SIGKILL, and Killed names the first few.
	KilledCount int      `json:"killed_count,omitempty"`
	Killed      []string `json:"killed,omitempty"`
	// Survivors are the processes that the keeper had to leave.
	Survivors []Process `json:"survivors,omitempty"`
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

// SpawnOf describes a command that has just been started.
func SpawnOf(command proc.Info) Spawn {
	return Spawn{Command: Process(command.Identity), Group: command.PGID, Session: command.SID, SessionToken: proc.SessionToken(command.SID)}
}

// Parse reads a record's file.
func Parse(data []byte) (Record, error) {
	if len(data) > MaxSize {
		return Record{}, fmt.Errorf("it is larger than %d bytes", MaxSize)
	}
	first, rest, _ := bytes.Cut(data, []byte{'\n'})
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
	for i, line := range slices.Collect(bytes.Lines(rest)) {
		// A line without its end is being written, or was cut off by a full disk.
		if !bytes.HasSuffix(line, []byte{'\n'}) {
			break
		}
		err := json.Unmarshal(line, &struct {
			*Spawn
			*Additions
		}{&record.Spawn, &record.Additions})
		if err != nil && i == 0 { // the first two lines are enough to act on
			return Record{}, fmt.Errorf("its second line is damaged: %w", err)
		}
	}
	return record, nil
}
