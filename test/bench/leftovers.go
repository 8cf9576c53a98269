//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/end/tree"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/sys/proc"
)

// leftovers times `diewith orphans`, on a machine where one process in a hundred
// is abandoned and on one where all are.
func (b *bench) leftovers() error {
	few, many := scaled(b, 1000), scaled(b, 10000)
	for _, share := range []struct {
		label string
		oneIn int
	}{{"1%", 100}, {"all", 1}} {
		times := map[int]results{}
		for _, processes := range []int{few, many} {
			abandoned := max(processes/share.oneIn, 1)
			err := b.amongStrangers(max(processes-abandoned, 1), func() error {
				return amongAbandoned(abandoned, func() (err error) {
					times[processes], err = inTurns(5, b.builds(), func(w wrapper) (samples, error) { return timeOrphans(w, abandoned) })
					return err
				})
			})
			if err != nil {
				return err
			}
		}
		r := row{table: scaleTable, unit: inMilliseconds, columns: b.builds()}
		label := "`orphans` among %s processes, %s of them abandoned"
		r.label, r.results = fmt.Sprintf(label, thousands(few), share.label), times[few]
		b.report(r)
		r.label, r.results = fmt.Sprintf(label, thousands(many), share.label), times[many]
		r.target = withinOwn(12, "that among "+thousands(few), times[few])
		b.report(r)
		r.label, r.target = "The same, against the clock", withinSeconds(1)
		b.report(r)
	}
	return nil
}

// clearing times `orphans --end` on leftovers that all need SIGKILL.
func (b *bench) clearing() error {
	count, limit := scaled(b, 5000), ending.DefaultGrace.Seconds()+1
	times, err := inTurns(scaled(b, 3), b.builds(), func(w wrapper) (took samples, _ error) {
		err := amongAbandoned(count, func() error {
			began := time.Now()
			_, err := output(w.path(), "orphans", "--end", "--yes")
			took = seconds(time.Since(began))
			_, leftErr := timeOrphans(w, 0)
			return errors.Join(err, leftErr)
		})
		return took, err
	})
	if err != nil {
		return err
	}
	b.report(row{
		table: scaleTable, label: fmt.Sprintf("`orphans --end` of %s leftovers that ignore SIGTERM", thousands(count)),
		unit: inSeconds, columns: b.builds(), results: times, target: &target{text: fmt.Sprintf("≤ grace + 1 s, %g s", limit), met: atMost(limit)},
	})
	return nil
}

// timeOrphans fails unless just so many trees are listed.
func timeOrphans(w wrapper, want int) (samples, error) {
	began := time.Now()
	listing, err := output(w.path(), "orphans", "--json")
	took := time.Since(began)
	if err != nil {
		return nil, err
	}
	var rows []struct{ State string }
	if err := json.Unmarshal(listing, &rows); err != nil || len(rows) != want {
		return nil, errors.Join(err, fmt.Errorf("orphans lists %d trees, not %d: %.1000s", len(rows), want, listing))
	}
	return seconds(took), nil
}

// amongAbandoned calls use while some children of PID 1 sleep, each on two
// broken pipes of its own. They ignore SIGTERM.
func amongAbandoned(count int, use func() error) error {
	var started []proc.Identity
	defer func() {
		for _, id := range started {
			_ = tree.Known(id).Signal(unix.SIGKILL) // it may have been ended already
		}
		for _, id := range started {
			for deadline := time.Now().Add(patience); !id.Gone() && time.Now().Before(deadline); {
				time.Sleep(time.Millisecond)
			}
		}
	}()
	for range count {
		id, err := abandon()
		if err != nil {
			return err
		}
		started = append(started, id)
	}
	return use()
}

func abandon() (proc.Identity, error) {
	var ends [4]*os.File
	for i := 0; i < len(ends); i += 2 {
		r, w, err := os.Pipe()
		if err != nil {
			return proc.Identity{}, err
		}
		defer r.Close()
		defer w.Close()
		ends[i], ends[i+1] = r, w
	}
	sleeper := exec.Command("env", "--ignore-signal=TERM", "sleep", "600")
	sleeper.Stdin, sleeper.Stdout = ends[0], ends[3]
	// Our parent is the namespace's PID 1. Without a session, a sleeper whose two pipes were
	// made on different processors would only be a suspect.
	sleeper.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_PARENT, Setsid: true}
	if err := sleeper.Start(); err != nil {
		return proc.Identity{}, err
	}
	info, err := proc.Read(sleeper.Process.Pid)
	return info.Identity, errors.Join(err, sleeper.Process.Release())
}
