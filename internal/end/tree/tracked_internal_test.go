package tree

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// These tests make up their tables, since no test can have a kernel reuse a
// number or withhold a start time on cue. No real process has such a PID.
const (
	keeperPID = 1<<30 + iota
	commandPID
	middlePID
	orphanPID
	otherPID
)

func row(pid int, birth proc.Birth, parent, group, session int) proc.Info {
	return proc.Info{Identity: proc.Identity{PID: pid, Birth: birth}, PPID: parent, PGID: group, SID: session}
}

func with(info proc.Info, lineage proc.Lineage) proc.Info {
	info.Lineage = lineage
	return info
}

func TestMembersOverASeriesOfReadings(t *testing.T) {
	type table = []proc.Info
	var (
		command  = row(commandPID, 110, keeperPID, commandPID, commandPID)
		zombie   = proc.Info{Identity: proc.Identity{PID: commandPID}, PPID: keeperPID, PGID: commandPID, SID: proc.Leaderless, Zombie: true}
		middle   = row(middlePID, 120, commandPID, middlePID, middlePID)
		detached = row(orphanPID, 130, 1, orphanPID, orphanPID)
		named    = with(middle, proc.Lineage{ID: 7, Version: 70})
	)
	for name, test := range map[string]struct {
		readings []table
		want     []int
	}{
		"a zombie with no start time may be the command": {
			[]table{{command}, {zombie, row(orphanPID, 130, 1, commandPID, proc.Leaderless)}}, []int{orphanPID},
		},
		"a stranger has the command's number": {
			[]table{{command}, {row(commandPID, 900, 1, commandPID, commandPID), row(otherPID, 910, 1, commandPID, commandPID)}}, nil,
		},
		"the command's number comes back after lying vacant": {
			[]table{{command}, {}, {}, {row(otherPID, 910, 1, commandPID, commandPID)}}, nil,
		},
		"one reading misses the session": {
			[]table{{command}, {}, {row(orphanPID, 130, 1, orphanPID, commandPID)}}, []int{orphanPID},
		},
		"a member has stayed in the session of one that has gone": {
			[]table{
				{command, middle, row(orphanPID, 130, middlePID, middlePID, middlePID)},
				{row(orphanPID, 130, 1, middlePID, middlePID), row(otherPID, 140, 1, otherPID, middlePID)},
			}, []int{orphanPID, otherPID},
		},
		"nobody has stayed in it": {
			[]table{{command, middle}, {row(otherPID, 910, 1, middlePID, middlePID)}}, nil,
		},
		"an orphan names a member's ID": {
			[]table{{command, named}, {with(detached, proc.Lineage{ID: 8, ParentID: 7})}}, []int{orphanPID},
		},
		"an orphan names a version that a member had before an exec": {
			[]table{
				{command, named}, {command, with(middle, proc.Lineage{ID: 7, Version: 71})},
				{with(detached, proc.Lineage{ID: 8, ParentID: 1, ParentVersion: 70})},
			}, []int{orphanPID},
		},
		"an orphan names a stranger, or nobody": {
			[]table{{command, named}, {with(detached, proc.Lineage{ID: 8, ParentID: 70, ParentVersion: 7}), row(otherPID, 140, 1, otherPID, otherPID)}}, nil,
		},
	} {
		snapshot := NewTable(100)
		tracked := Track(Signature{Keeper: proc.Identity{PID: keeperPID, Birth: 100}, Command: command.Identity, SessionLeader: command.Identity, GroupLeader: command.Identity}, snapshot)
		tracked.SessionHeld, tracked.groupHeld = true, true
		for _, reading := range test.readings {
			snapshot.load(reading)
			tracked.Update()
		}
		if got := slices.Sorted(maps.Keys(tracked.members)); !slices.Equal(got, test.want) {
			t.Errorf("%s: the members are %v, want %v", name, got, test.want)
		}
	}
}

func TestAnExecUnsettlesAScanOnlyJustAfterAMemberHasGone(t *testing.T) {
	command := row(commandPID, 110, keeperPID, commandPID, commandPID)
	zombie := command
	zombie.Zombie = true
	synctest.Test(t, func(t *testing.T) {
		snapshot := NewTable(100)
		snapshot.System = bubbleClock{Kernel()}
		tracked := Track(Signature{Command: command.Identity}, snapshot)
		for i, reading := range []struct {
			after  time.Duration
			table  []proc.Info
			steady bool
		}{
			{time.Hour, []proc.Info{command}, false}, // nothing is known of the time before
			{time.Hour, []proc.Info{command}, true},
			{time.Hour, []proc.Info{zombie}, false},
			{settleTime / 2, []proc.Info{zombie}, false},
			{settleTime, nil, true},
		} {
			time.Sleep(reading.after)
			snapshot.load(reading.table)
			snapshot.byRun, snapshot.blanks = map[string][]int{}, 1 // some process is always in an exec, though not in every reading
			if got := tracked.Walk(func(*Member) {}); got != reading.steady {
				t.Errorf("reading %d: steady is %t", i, got)
			}
		}
	})
}

func TestLeaderlessSessionsAreNamedOnlyFromWhatWasSeen(t *testing.T) {
	earlier := NewTable(0)
	earlier.load([]proc.Info{row(middlePID, 120, commandPID, middlePID, commandPID), row(otherPID, 90, 1, otherPID, commandPID)})
	table := []proc.Info{
		row(middlePID, 120, 1, middlePID, proc.Leaderless),
		row(orphanPID, 130, middlePID, orphanPID, proc.Leaderless),
		row(otherPID+1, 135, 1, orphanPID, proc.Leaderless),
		row(otherPID, 140, 1, otherPID, proc.Leaderless), // the PID has been reused
	}
	earlier.load(table)
	for i, want := range []int{commandPID, commandPID, commandPID, proc.Leaderless} {
		if table[i].SID != want {
			t.Errorf("row %d has the session %d, want %d", i, table[i].SID, want)
		}
	}
}

func TestCommandThatAKilledKeeperDidNotNameIsFound(t *testing.T) {
	snapshot := NewTable(100)
	tracked := Track(Signature{Keeper: proc.Identity{PID: keeperPID, Birth: 100}, KeeperLineage: proc.Lineage{ID: 5}}, snapshot)
	tracked.Follow(proc.Info{})
	snapshot.load([]proc.Info{
		with(row(commandPID, 110, 1, commandPID, commandPID), proc.Lineage{ID: 6, ParentID: 5}),
		row(orphanPID, 120, 1, middlePID, keeperPID),
		with(row(otherPID, 130, 1, otherPID, otherPID), proc.Lineage{ID: 7, ParentID: 1}),
	})
	tracked.Update()
	if got := slices.Sorted(maps.Keys(tracked.members)); !slices.Equal(got, []int{commandPID, orphanPID}) {
		t.Errorf("the members are %v", got)
	}
}

// bubbleClock is the kernel with the clock of package synctest.
type bubbleClock struct{ System }

func (bubbleClock) Now() time.Duration { return time.Duration(time.Now().UnixNano()) }
