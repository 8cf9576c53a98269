package signals

import (
	"runtime"
	"strconv"
	"syscall"
	"testing"
)

func TestParse(t *testing.T) {
	good := map[string]syscall.Signal{"TERM": 15, "sigterm": 15, "SigTerm": 15, "15": 15, "HUP": 1, "0": 0}
	if runtime.GOOS == "linux" {
		good["RTMIN"], good["SIGRTMIN+3"], good["rtmax-1"], good["64"] = 34, 37, 63, 64
	}
	for word, want := range good {
		if got, err := Parse(" " + word + "\n"); got != want || err != nil {
			t.Errorf("Parse(%q) = %d, %v", word, got, err)
		}
	}
	for _, word := range []string{"", "SIG", "-9", "+9", "65", "256", "TERM9", "RTMIN+31", "RTMAX-31", "RTMIN-1", "0x9"} {
		if got, err := Parse(word); err == nil {
			t.Errorf("Parse(%q) = %d", word, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"TERM", "sigkill", "15", "RTMIN+3", "RTMAX-200"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		sig, err := Parse(word)
		if err != nil {
			return
		}
		if again, err := Parse(strconv.Itoa(int(sig))); sig < 0 || sig > Highest() || again != sig || err != nil {
			t.Errorf("%q gave %d, whose number gave %d, %v", word, sig, again, err)
		}
	})
}
