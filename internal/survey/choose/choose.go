// Package choose turns what a person asks diewith stop to end into targets for package
// ending. It signals nobody.
package choose

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/runs"
	"github.com/diewith/diewith/internal/sys/proc"
)

// Request is what a person has named. The zero value means the one run of the survey.
type Request struct {
	// Words are IDs or names of runs, or PIDs.
	Words       []string
	Ports       []int
	Directories []string
	// Older leaves out the jobs in Directories that started less than this long ago.
	Older time.Duration
	// OnlyJobs refuses whatever would end a whole run.
	OnlyJobs bool
	// OnlyRuns leaves out what is in none of the survey's runs, as when those are filtered.
	OnlyRuns bool
}

// Choice is what a request comes to.
type Choice struct {
	Targets []ending.Target
	// NeedsConsent says that a target is outside any run, or was not named by itself.
	NeedsConsent bool
	// Passed has a sentence for each job in the Directories that is left, with the reason.
	// It holds untrusted text.
	Passed []string
}

// NoSingleRunError says that a word means no run, or several.
type NoSingleRunError struct {
	What    string
	Matches []*runs.Run
}

func (e *NoSingleRunError) Error() string {
	if len(e.Matches) == 0 {
		return "no run matches " + e.What
	}
	return fmt.Sprintf("%d runs match %s; choose by ID", len(e.Matches), e.What)
}

// chooser answers one request.
type chooser struct {
	Request
	*machine
	choice Choice
}

// Targets answers a request. It gives an error for each part that cannot be met, and the
// caller should then end nothing.
func Targets(survey *runs.Survey, request Request) (Choice, []error) {
	c := &chooser{Request: request, machine: newMachine(survey)}
	var errs []error
	for _, word := range request.Words {
		errs = append(errs, c.addWord(word))
	}
	for _, port := range request.Ports {
		errs = append(errs, c.addPort(port))
	}
	if len(request.Directories) > 0 {
		errs = append(errs, c.addDirectories())
	}
	if len(errs) == 0 {
		errs = append(errs, c.addRun("that filter", survey.Runs))
	}
	return c.choice, slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

func (c *chooser) addWord(word string) error {
	matches := c.survey.Matching(word)
	pid, err := flags.PID(word)
	// A run's name or ID may be all digits.
	namesRun := !slices.Equal(matches, c.survey.Holding([]int{pid})) || len(matches) > 0 && matches[0].Name == word
	if err != nil || namesRun && !c.OnlyJobs {
		return c.addRun(fmt.Sprintf("%q", word), matches)
	}
	target, err := c.targetOf(pid, fmt.Sprintf("process %d", pid))
	if err == nil {
		c.add(target)
	}
	return err
}

func (c *chooser) addRun(what string, matches []*runs.Run) error {
	if len(matches) != 1 {
		return &NoSingleRunError{what, matches}
	}
	c.add(ending.OfRun(matches[0]))
	return nil
}

func (c *chooser) add(target ending.Target) {
	c.choice.Targets = append(c.choice.Targets, target)
	c.choice.NeedsConsent = c.choice.NeedsConsent || target.RunID == ""
}

// ErrUnreadable wraps a failure to look at the machine, as against a request that cannot be met.
var ErrUnreadable = errors.New("cannot look at this machine's processes")

// JobOf returns the job of a process, as stop --only would choose it.
func JobOf(survey *runs.Survey, process proc.Identity) (ending.Target, error) {
	c := &chooser{Request: Request{OnlyJobs: true}, machine: newMachine(survey)}
	if !c.IsAlive(process) {
		return ending.Target{Kind: ending.Job, Processes: []proc.Info{{Identity: process}}}, nil // it has gone
	}
	return c.targetOf(process.PID, c.At(process.PID).Describe())
}
