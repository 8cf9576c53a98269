package flags

import (
	"testing"
	"time"

	"github.com/diewith/diewith/internal/end/stop"
)

func TestGrace(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"2": 2 * time.Second, "2.5": 2500 * time.Millisecond, ".5": 500 * time.Millisecond, "500ms": 500 * time.Millisecond,
		"0": 0, "1m30s": 90 * time.Second, "none": stop.Forever, "None": stop.Forever,
		"1d": 24 * time.Hour, "0.5d": 12 * time.Hour, "2d1h30m": 49*time.Hour + 30*time.Minute,
	} {
		if got, err := Grace(" " + value + "\r"); got != want || err != nil {
			t.Errorf("Grace(%q) = %s, %v", value, got, err)
		}
	}
	for _, value := range []string{"", ".", "-1", "-1s", "1,5", "1e3", "0x10", "inf", "NaN", "2 s", "1.2.3", "99999999999", "d", "-1d", "1dd", "1d2", "1day", "1h1d", "999999d"} {
		if got, err := Grace(value); err == nil {
			t.Errorf("Grace(%q) = %s", value, got)
		}
	}
}

func TestEpochNanos(t *testing.T) {
	if got, err := EpochNanos("1767225600.25"); err != nil || (got-1767225600_250_000_000)/1000 != 0 {
		t.Errorf("got %d, %v", got, err)
	}
	for _, value := range []string{"", "-1", "NaN", "inf", "1767225600250", "yesterday"} {
		if got, err := EpochNanos(value); err == nil {
			t.Errorf("EpochNanos(%q) = %d", value, got)
		}
	}
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"2", "2.5", "500ms", "0", "none", "-0", "9223372036.854775807"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		duration, err := Duration(value)
		if err != nil {
			return
		}
		if again, err := Duration(duration.String()); duration < 0 || duration == stop.Forever || again != duration || err != nil {
			t.Errorf("%q gave %s, which gave %s, %v", value, duration, again, err)
		}
	})
}
