package limits

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/diewith/diewith/test/testbed"
)

func TestTheRunEndsWith122IfTheCommandIsToBlame(t *testing.T) {
	for _, c := range overruns {
		for name, ending := range map[string]struct{ flags, script string }{
			"killed":         {"--reraise", "hold"},
			"accepted":       {"--ok-exit 143 --ok-exit 122", "hold"},
			"exits 0":        {"--fail-on-leak", "termed"},
			"keeps growing":  {"--grace 1h", "termed take 32 fork 24 hold"},
			"as PID 1":       {"--grace 0", "termed hold"},
			"with a timeout": {"--timeout 1h --stop-delay 1h", "hold"},
		} {
			t.Run(c.reason+"/"+name, func(t *testing.T) {
				b := c.bed(t)
				script := c.script + " " + ending.script
				if strings.HasPrefix(ending.script, "termed") {
					script = "survive " + script
				}
				flag := "--" + c.reason + " " + c.value
				cmd := b.Command(wrap(flag+" "+ending.flags, testbed.Act("detach [ hold ] exec", hog(script)...)...)...)
				if name == "as PID 1" {
					cmd = b.PID1Command(t, cmd.Args...)
				}
				r := startCommand(t, b, cmd)
				if e := r.next("limit"); e.Target != "command" || e.PID != r.command || e.Reason != c.reason || e.Total <= c.limit {
					t.Errorf("got %+v", e)
				}
				if done := r.next("done"); done.Reason != c.reason {
					t.Errorf("done is %+v", done)
				}
				result := r.Finish()
				b.WantExit(result, 122, "over "+flag+"; the command itself", script)
				if strings.Count(result.Stderr, "\n") != 1 {
					t.Errorf("stderr is %q", result.Stderr)
				}
			})
		}
	}
}

func TestARunAtItsLimitIsLeftAloneAndReportsItsPeaks(t *testing.T) {
	b := memoryBed(t)
	r := start(t, b, "-v --max-memory 50% --max-processes 4", agent(`"$HOG" setsid fork 2 take 12 line take 15 line`)...)
	// The sample that finds the second figure begins after the forks. The log rounds,
	// so a sample in mid-growth that it shows as 24M may be less than that.
	for _, figure := range []string{"1[0-9]", "(2[5-9]|3[01])"} {
		seen := regexp.MustCompile("the most memory so far: " + figure + "[.0-9]*M")
		b.Eventually(seen.String(), func() bool {
			_, stderr := r.Output()
			return seen.MatchString(stderr)
		})
		r.Send("")
	}
	r.ExpectStdout("status 0")
	done, _ := r.wantCommandWentOn()
	if done.PeakMemory == nil || *done.PeakMemory < 24*mebibyte || *done.PeakMemory > 32*mebibyte || done.PeakProcesses == nil || *done.PeakProcesses != 4 {
		t.Errorf("done is %+v%s", done, r.Process)
	}
}

func TestWithNoLimitThereAreNoPeaksAndNoWakeUps(t *testing.T) {
	testbed.OnlyNative(t)
	b := newBed(t)
	r := start(t, b, "", agent("true")...)
	r.ExpectStdout("status 0")
	keeper := b.Pin(r.PID).Keeper()
	switches := func() (count uint64) {
		threads, err := procfs.AllThreads(keeper.PID)
		b.Check(err)
		for _, thread := range threads {
			status, _ := thread.NewStatus()
			count += status.TotalCtxtSwitches()
		}
		return count
	}
	b.Eventually("the keeper sleeps for longer than a limit would let it", func() bool {
		before := switches()
		time.Sleep(800 * time.Millisecond)
		return switches() == before
	})
	if done, _ := r.wantCommandWentOn(); done.PeakMemory != nil || done.PeakProcesses != nil {
		t.Errorf("done is %+v", done)
	}
}

func TestABadLimitIsAUsageErrorAndNothingStarts(t *testing.T) {
	b := newBed(t)
	for _, given := range []string{"--max-memory=512", "--max-memory=101%", "--max-memory=", "--max-processes=0", "--max-processes=1k"} {
		flag, _, _ := strings.Cut(given, "=")
		b.WantExit(b.Run(testbed.Wrap(given, "touch", "started")...), 2, flag+": ", "; use ")
	}
	b.Env = append(b.Env, "DIEWITH_MAX_MEMORY=lots")
	b.WantExit(b.Run(testbed.Wrap("", "touch", "started")...), 2, `DIEWITH_MAX_MEMORY: "lots" is not a size`)
	if _, err := os.Stat(filepath.Join(b.Dir, "started")); err == nil {
		t.Error("the command was started")
	}
}

func TestASystemThatCannotMeasureRefusesTheFlag(t *testing.T) {
	b := newBed(t)
	for _, c := range overruns {
		args := testbed.Wrap("--"+c.reason+" "+c.value, "echo", "started")
		cmd := b.PID1Command(t, testbed.Shell(`mount -t tmpfs none /proc && exec "$@"`, args...)...)
		if testbed.ChosenModel() == testbed.OpenBSD && c.reason == "max-memory" {
			cmd = b.Command(args...)
		}
		result := b.StartCommand(cmd).Finish()
		b.WantExit(result, 125, "--"+c.reason+" is unavailable")
		if result.Stdout != "" {
			t.Error("the command was started")
		}
	}
}

func TestACommandLineStaysText(t *testing.T) {
	b := newBed(t)
	hostile := "\x1b[2J\ndiewith: forged" + strings.Repeat("é", 5000) + "\xffend"
	r := start(t, b, "--max-processes 2", hog("fork 4 hold")[0], "fork", "4", "hold", hostile)
	r.next("limit")
	stderr := r.Finish().Stderr
	if strings.Count(stderr, "\n") != 1 || strings.Contains(stderr, "\x1b") || len(stderr) > 1000 || !strings.Contains(stderr, "end; ") {
		t.Errorf("stderr is %q", stderr)
	}
}

func TestMCPWrapWritesTheLimitsIntoAnEntryThatKeepsThem(t *testing.T) {
	b := memoryBed(t)
	b.Env = append(b.Env, "HOME="+b.Dir)
	type entry struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	server := hog("take 40 hold")
	config := map[string]map[string]entry{"mcpServers": {"hog": {server[0], server[1:]}}}
	text, err := json.Marshal(config)
	b.Check(err)
	file := b.WriteFile("mcp.json", string(text), 0o600)
	b.WantExit(b.Run(testbed.Diewith(), "mcp", "wrap", "--yes", "--max-memory", "lots", file), 2, "is not a size")
	b.WantExit(b.Run(testbed.Diewith(), "mcp", "wrap", "--yes", "--max-memory", "32M", "--max-processes", "9", file), 0)
	text, err = os.ReadFile(file)
	b.Check(err)
	b.Check(json.Unmarshal(text, &config))
	wrapped := config["mcpServers"]["hog"]
	if !strings.Contains(string(text), "--max-processes") {
		t.Errorf("the entry is %+v", wrapped)
	}
	b.WantExit(b.Start(append([]string{wrapped.Command}, wrapped.Args...)...).Finish(), 122, "over --max-memory 32M")
}
