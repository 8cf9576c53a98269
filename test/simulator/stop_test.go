//go:build linux || darwin || freebsd || openbsd || netbsd

package simulator

import (
	"syscall"
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/drive"
	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/end/stop"
	"github.com/diewith/diewith/internal/end/tree"
)

// The world itself faults a signal to a stranger.
func TestAStopEndsEveryMemberInTimeAndHarmsNoStranger(t *testing.T) {
	forSchedules(t, 1, func(w *world) {
		grace, order := 20*time.Millisecond+w.upTo(200*time.Millisecond), []stop.Order{stop.ParentsFirst, stop.MainFirst, stop.All}[w.IntN(3)]
		options := drive.Options{Policy: stop.NewPolicy(grace, order), Signal: syscall.SIGTERM, CommandSignal: syscall.SIGTERM}
		options.Spare.InUse = tree.JobsInUse
		k := w.startRun(options)
		k.process.manner, k.process.permanent = manner(w.IntN(int(manners))), w.IntN(4) > 0
		w.restless, w.forks = true, w.IntN(16)
		for range w.IntN(60) {
			w.stir()
		}
		began, hurried := k.playStop()

		// A stop's deadlines are met a scan late, and SIGKILL takes a moment.
		allowed, mostTerms := grace+2*stop.DrainTime+100*time.Millisecond, 1
		if order == stop.MainFirst {
			allowed += grace
		}
		if w.stopper == w.front {
			mostTerms = 2
		}
		if took := w.now - began; took > allowed || !k.driver.Empty() {
			w.fault("with a grace period of %v, the stop took %v, and the tree is empty: %t", grace, took, k.driver.Empty())
		}
		for _, p := range w.everMembers {
			switch {
			case !p.Zombie:
				w.fault("%v was left behind", p)
			case p.terms > mostTerms:
				w.fault("%v got SIGTERM %d times", p, p.terms)
			case p.killedAt != 0 && p.killedAt < began+grace && !hurried:
				w.fault("%v got SIGKILL after %v of %v", p, p.killedAt-began, grace)
			case p.killedAt != 0 && p.terms == 0 && p.born < began-10*time.Millisecond && w.stopper == w.keeper:
				w.fault("%v got SIGKILL and no SIGTERM", p)
			}
		}
	})
}

// playStop brings a stop about, and sees it through. hurried says that the launcher
// followed SIGTERM with SIGKILL, which cuts the grace period short.
func (k *keeper) playStop() (began time.Duration, hurried bool) {
	const mostSteps = 100_000
	frontLives, termed, nextBlow := true, false, k.now+k.upTo(30*time.Millisecond)
	for steps := 0; !k.done() && steps < mostSteps; steps++ {
		if k.driver.State.Phase == stop.Running {
			began = k.now
		}
		if k.now < nextBlow {
			k.step(nextBlow - k.now)
			continue
		}
		nextBlow = k.now + k.upTo(time.Duration(k.IntN(3))*100*time.Millisecond)
		// If both of diewith's processes are killed, the kernel and sweep take over.
		switch blow := k.IntN(6); {
		case blow == 0 && frontLives && k.stopper == k.keeper:
			k.note("the keeper is killed")
			k.killKeeper()
		case blow == 1 && frontLives && k.stopper == k.keeper:
			k.note("the front is killed")
			frontLives, hurried = false, termed
			k.driver.Fire(stop.FrontKilled, result.Cause{})
		case blow == 2 && k.driver.State.Phase == stop.Running:
			k.note("the front gets SIGTERM")
			termed = true
			k.driver.FireSignal(stop.Term, syscall.SIGTERM, result.Cause{})
		case blow == 3:
			k.note("the launcher dies")
			k.driver.Fire(stop.Died, result.Cause{})
		}
	}
	return began, hurried
}
