package hosts

import (
	"regexp"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func diewith(b *testbed.Bed, args ...string) testbed.Result {
	return b.Run(append([]string{testbed.Diewith()}, args...)...)
}

func TestCommandNeedsNoDashesAndKeepsAllThatFollows(t *testing.T) {
	b := newBed(t)
	for _, flags := range [][]string{nil, {"--grace", "1"}} {
		if got := diewith(b, append(flags, "printf", "%s,", "-v", "--", "--help")...); got.Stdout != "-v,--,--help," || got.Code != 0 {
			t.Errorf("after %q: %+v", flags, got)
		}
	}
	b.WantExit(diewith(b, "-v", "ps", "aux"), 2, "diewith -v -- ps aux")
}

func TestHelpAndVersionAreWords(t *testing.T) {
	b := newBed(t)
	for words, flags := range map[string]string{"help": "--help", "version": "--version", "help sweep": "sweep --help"} {
		if got, want := diewith(b, strings.Fields(words)...), diewith(b, strings.Fields(flags)...); got != want || got.Stdout == "" {
			t.Errorf("%s gave %+v", words, got)
		}
	}
	help := diewith(b, "help").Stdout
	if !regexp.MustCompile(`^Usage: .*\n\n(  diewith .*\n){3}\n.*\n\nStopping:\n  --grace`).MatchString(help) {
		t.Errorf("the help opens with:\n%.600s", help)
	}
}

func TestTypingMistakesGetASuggestion(t *testing.T) {
	b := newBed(t)
	b.WantExit(diewith(b, "--graec", "1", "--", "true"), 2, "did you mean --grace?")
	b.WantExit(diewith(b, "--tiemout=1", "true"), 2, "did you mean --timeout?")
	b.WantExit(diewith(b, "sweep", "--dyr-run"), 2, "did you mean --dry-run?")
	b.WantExit(diewith(b, "orphan"), 127, "did you mean diewith orphans?")
	b.WantExit(diewith(b, "swepe", "--all"), 127, "did you mean diewith sweep?")
	if got := diewith(b, "no-such-program"); got.Code != 127 || strings.Contains(got.Stderr, "did you mean") {
		t.Errorf("got %+v", got)
	}
	b.WantSilentExit(diewith(b, "true"), 0) // which is close to trace
}

func TestNameThatIsNotTextIsRefused(t *testing.T) {
	b := newBed(t)
	b.WantExit(diewith(b, "--name", "caf\xe9", "true"), 2, "UTF-8")
}
