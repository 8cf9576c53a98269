//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"github.com/diewith/diewith/internal/survey/watcher"
)

// watcher runs orphans --watch with a short --after, and scales what its looks cost to
// the usual time between them.
func (b *bench) watcher() error {
	var first results
	for _, c := range []struct {
		processes int
		after     time.Duration
	}{{scaled(b, 1000), time.Second}, {scaled(b, 10000), 4 * time.Second}} {
		const looks = 20
		shares, memory := results{}, results{}
		err := b.amongStrangers(c.processes, func() error {
			return amongStarted([]string{"bash", "-c", fiveAgents}, func(*exec.Cmd, string) (err error) {
				shares, err = inTurns(1, b.builds(), func(w wrapper) (share samples, _ error) {
					script := `"$0" orphans --watch --dry-run --after "$1" >/dev/null & sleep "$2"; echo $!; read -r line <&3; kill $!; wait`
					watching := []string{"sh", "-c", script, w.path(), c.after.String(), fmt.Sprint(c.after.Seconds())}
					err := amongStarted(watching, func(_ *exec.Cmd, line string) error {
						pid, _ := strconv.Atoi(line)
						before := runningTime(pid)
						time.Sleep(looks * watcher.Interval(c.after))
						perLook := (runningTime(pid) - before) / looks
						size, err := pss(pid)
						share, memory[w.name] = samples{float64(perLook) / float64(watcher.Interval(watcher.DefaultAfter))}, samples{size}
						return err
					})
					return share, err
				})
				return err
			})
		})
		if err != nil {
			return err
		}
		label := fmt.Sprintf("The watcher among %s processes: ", thousands(c.processes))
		load := row{table: scaleTable, label: label + "share of a core", unit: inPercent, columns: b.builds(), results: shares}
		size := row{table: scaleTable, label: label + "memory", unit: inMegabytes, columns: b.builds(), results: memory}
		load.target = withinOwn(10*linearSlack, "that among a tenth (linear)", first)
		if first == nil {
			load.target, size.target, first = &target{text: "≤ 0.05%", met: atMost(0.0005)}, &target{text: "≤ 10 MB", met: atMost(10e6)}, shares
		}
		b.report(load)
		b.report(size)
	}
	return b.watcherGrowth()
}

func runningTime(pid int) (total time.Duration) {
	threads, _ := procfs.AllThreads(pid)
	for _, thread := range threads {
		running, _ := nanosecondsRunning(thread)
		total += time.Duration(running)
	}
	return total
}

// watcherGrowth takes the looks in this process, with no pause, while short jobs come and go.
func (b *bench) watcherGrowth() error {
	return amongStarted([]string{"bash", "-c", fiveAgents}, func(*exec.Cmd, string) error {
		loop, looks := watcher.NewLoop(watcher.Options{After: watcher.DefaultAfter, DryRun: true, Say: func(string) {}}), scaled(b, 10000)
		var heaps samples
		for look := 1; look <= looks; look++ {
			job := exec.Command("setsid", "sleep", "1")
			job.Env = append(os.Environ(), "CLAUDECODE=1")
			if err := job.Start(); err != nil {
				return err
			}
			err := loop.Look(time.Duration(look)*time.Minute, false)
			_, _ = job.Process.Kill(), job.Wait()
			if err != nil {
				return err
			}
			if look == looks/10 || look == looks {
				heaps = append(heaps, liveHeap())
			}
		}
		w := b.builds()[:1]
		b.report(row{
			table: scaleTable, label: fmt.Sprintf("The watcher's heap after %s looks", thousands(looks)), unit: inKilobytes, columns: w,
			results: results{w[0].name: heaps[1:]}, target: withinOwn(1.1, "that after a tenth (flat)", results{w[0].name: heaps[:1]}),
		})
		return nil
	})
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
