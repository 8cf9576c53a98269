package trace

import (
	"syscall"
	"testing"
	"time"
)

func TestEventString(t *testing.T) {
	kill := SignalName(syscall.SIGKILL)
	for want, event := range map[string]Event{
		`fork pid=2 ppid=1 comm=sh`:                       {Kind: Fork, Comm: "sh"},
		`exec pid=2 ppid=1 comm=a path="/my bin/a"`:       {Kind: Exec, Comm: "a", Path: "/my bin/a"},
		`exit pid=2 ppid=1 code=0`:                        {Kind: Exit},
		`exit pid=2 ppid=1 comm=a lifetime=1.235s code=3`: {Kind: Exit, Comm: "a", Lifetime: 1234567 * time.Microsecond, Code: 3},
		`exit pid=2 ppid=1 signal=100`:                    {Kind: Exit, Signal: 100},
		`exit pid=2 ppid=1 signal=` + kill + ` cause=oom`: {Kind: Exit, Signal: syscall.SIGKILL, Cause: CauseOOM},
		`exit pid=2 ppid=1 signal=` + kill + ` sender_pid=9 sender_comm="x\n"`: {
			Kind: Exit, Signal: syscall.SIGKILL, Cause: CauseProcess, SenderPID: 9, SenderComm: "x\n",
		},
	} {
		event.PID, event.PPID = 2, 1
		if got := event.String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"node":       `node`,
		"café":       `café`,
		"":           `""`,
		"a code=0":   `"a code=0"`,
		"\x1b[2J":    `"\x1b[2J"`,
		"cut\xc3":    `"cut\xc3"`,
		"\u009b":     `"\u009b"`,
		"\u202egnp.": `"\u202egnp."`,
		`"\`:         `"\"\\"`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %s, want %s", text, got, want)
		}
	}
}
