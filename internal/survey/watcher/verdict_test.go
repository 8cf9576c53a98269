package watcher

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/idle"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/sys/proc"
)

const (
	after = 4 * time.Minute
	// agentPID is older than the leftover.
	agentPID = 9
)

var root = proc.Info{Identity: proc.Identity{PID: 100, Birth: 50}, PPID: 1, PGID: 100, SID: 90}

// moment is what a case may change of one look. The looks are a minute apart.
type moment struct {
	*Look
	*Leftover
	minute int
	work   *idle.Process
}

type trait func(moment)

func abandoned(m moment)   { m.State = orphans.Abandoned }
func deleted(m moment)     { m.DirectoryDeleted = true }
func lostChannel(m moment) { m.LostChannel = true }
func spins(m moment)       { m.work.CPU += time.Minute }
func writes(m moment)      { m.work.Written, m.work.WriteCalls = m.work.Written+100, m.work.WriteCalls+1 }
func deadAgent(m moment)   { m.Origins = []orphans.Origin{{Agent: "Claude Code", PID: agentPID}} }
func liveAgent(m moment) {
	m.Origins = []orphans.Origin{{Agent: "Claude Code", PID: agentPID, Alive: true}}
}
func codexJob(m moment)  { m.Origins = []orphans.Origin{{Agent: "Codex"}} }
func codexRuns(m moment) { m.Agents = []Agent{{proc.Identity{PID: agentPID, Birth: 1}, "Codex"}} }

func at(minute int, t trait) trait {
	return func(m moment) {
		if m.minute == minute {
			t(m)
		}
	}
}

func TestVerdict(t *testing.T) {
	const never = -1
	for name, c := range map[string]struct {
		traits []trait
		minute int
		reason string
	}{
		"an idle job of an agent that has exited": {[]trait{deadAgent}, 4, "Claude Code, which has exited, and it was idle"},
		"an idle orphan in a deleted directory":   {[]trait{deleted}, 4, "directory is deleted, and it was idle"},
		"a dead host's spinning server":           {[]trait{abandoned, spins}, 4, "no reader, and it wrote nothing"},
		"a spinning worker with a broken channel": {[]trait{lostChannel, spins}, 4, "channel to its dead parent"},
		"a spinning job with no agent or home":    {[]trait{deadAgent, deleted, spins}, 4, "has exited and its directory is deleted"},
		"an agent that was seen, and then went":   {[]trait{codexJob, at(0, codexRuns), at(1, codexRuns)}, 6, "Codex, which has exited"},
		"a command in the session its agent gave": {[]trait{deadAgent, func(m moment) { m.Signs.LeadsSession, m.Signs.SessionGiven = true, true }}, 4, "idle"},

		"work that has stopped":         {[]trait{deadAgent, at(3, writes)}, 7, "idle"},
		"evidence that lapsed once":     {[]trait{deadAgent, at(2, liveAgent)}, 7, "idle"},
		"a night's sleep":               {[]trait{deadAgent, at(3, func(m moment) { m.Resumed = true })}, 7, "idle"},
		"a child that came and went":    {[]trait{deadAgent, at(2, func(m moment) { m.work.Reaped++ })}, 6, "idle"},
		"a visit that ended in between": {[]trait{deadAgent, at(2, func(m moment) { m.Sample.Connection = "a client" })}, 7, "idle"},

		"no evidence":                      {nil, never, ""},
		"processor use alone":              {[]trait{spins}, never, ""},
		"a living agent's job":             {[]trait{liveAgent}, never, ""},
		"a dead agent's computation":       {[]trait{deadAgent, spins}, never, ""},
		"a computation with no directory":  {[]trait{liveAgent, deleted, spins}, never, ""},
		"an abandoned tree that writes":    {[]trait{abandoned, writes}, never, ""},
		"an agent that was never seen":     {[]trait{codexJob}, never, ""},
		"an agent with no PID that lives":  {[]trait{codexJob, codexRuns}, never, ""},
		"a script that waits in sleep":     {[]trait{deadAgent, func(m moment) { m.work.InSleepCall = true }}, never, ""},
		"a quiet bot":                      {[]trait{abandoned, func(m moment) { m.Sample.Connection = "a server" }}, never, ""},
		"a window":                         {[]trait{abandoned, func(m moment) { m.Use.Display = ":0" }}, never, ""},
		"nohup":                            {[]trait{deadAgent, func(m moment) { m.Signs.IgnoresHangup = true }}, never, ""},
		"setsid":                           {[]trait{deadAgent, func(m moment) { m.Signs.LeadsSession = true }}, never, ""},
		"a job that outlived its terminal": {[]trait{deleted, func(m moment) { m.Signs.OutlivedTerminal = true }}, never, ""},
		"a live terminal":                  {[]trait{deadAgent, func(m moment) { m.OnTerminal = true }}, never, ""},
		"input that can still come":        {[]trait{deadAgent, func(m moment) { m.Fed = true }}, never, ""},
		"an agent":                         {[]trait{abandoned, func(m moment) { m.Signs.Agent = "it is Neovim" }}, never, ""},
		"--spare":                          {[]trait{abandoned, func(m moment) { m.Spared = true }}, never, ""},
		"what cannot be read":              {[]trait{abandoned, func(m moment) { m.Sample.Unreadable = errors.ErrUnsupported }}, never, ""},
		"a container's process":            {[]trait{deadAgent, func(m moment) { m.Foreign = true }}, never, ""},
		"a suspended job":                  {[]trait{deadAgent, func(m moment) { m.Members[0].Stopped = true }}, never, ""},
	} {
		judge, work, ended, reason := Judge{After: after}, idle.Process{}, never, ""
		for minute := 0; minute < 20 && ended == never; minute++ {
			s := Look{At: time.Duration(minute) * time.Minute}
			l := Leftover{Tree: &orphans.Tree{Members: []proc.Info{root}, State: orphans.Suspect}, Sample: idle.Sample{At: s.At}}
			l.Signs.Adopted = true
			for _, apply := range c.traits {
				apply(moment{&s, &l, minute, &work})
			}
			l.Sample.Processes = map[proc.Identity]idle.Process{root.Identity: work}
			s.Leftovers = []Leftover{l}
			var due []Due
			judge, due = judge.Next(s)
			if len(due) > 0 {
				ended, reason = minute, due[0].Reason
			}
		}
		if ended != c.minute || !strings.Contains(reason, c.reason) {
			t.Errorf("%s: ended at minute %d, as %q; want %d and %q", name, ended, reason, c.minute, c.reason)
		}
	}
}

func TestEachNoticeIsGivenOnce(t *testing.T) {
	const capacity = 16 << 30
	agent := Agent{proc.Identity{PID: agentPID}, "Codex"}
	for name, c := range map[string]struct {
		measures func(elapsed time.Duration) Measures
		want     string
	}{
		"a full core":          {func(d time.Duration) Measures { return Measures{Jobs: []JobUse{{root, "Codex", d}}} }, "a job of Codex, has held a full core for 4m0s. To end it: diewith stop 100"},
		"half a core":          {func(d time.Duration) Measures { return Measures{Jobs: []JobUse{{root, "", d / 2}}} }, ""},
		"a quarter of memory":  {func(time.Duration) Measures { return Measures{Agents: []AgentUse{{agent, capacity / 4, 9}}} }, "Codex holds 4.0G of memory"},
		"a thousand processes": {func(time.Duration) Measures { return Measures{Agents: []AgentUse{{agent, 1, 1000}}} }, "1000 processes and zombies"},
		"a modest agent":       {func(time.Duration) Measures { return Measures{Agents: []AgentUse{{agent, capacity / 5, 999}}} }, ""},
		"leftovers that hover about a gigabyte": {
			func(d time.Duration) Measures { return Measures{LeftoverMemory: 1<<30 - uint64(d/time.Minute%2)} }, "diewith orphans --end --suspects",
		},
	} {
		var said []string
		noticer := Noticer{After: after}
		for elapsed := time.Duration(0); elapsed < time.Hour; elapsed += time.Minute {
			var notices []Notice
			m := c.measures(elapsed)
			m.At, m.Capacity = elapsed, capacity
			noticer, notices = noticer.Next(m)
			for _, notice := range notices {
				said = append(said, notice.Text)
			}
		}
		if len(said) != min(len(c.want), 1) || !strings.Contains(strings.Join(said, ""), c.want) {
			t.Errorf("%s: it said %q, want %q", name, said, c.want)
		}
	}
}
