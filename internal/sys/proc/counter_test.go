package proc

import "testing"

func TestCounterTellsWhichPIDsMayBeNew(t *testing.T) {
	then := Counter{newest: 500, forks: 1000}
	for _, test := range []struct {
		then, now Counter
		pid       int
		want      bool
	}{
		{then, then, 501, false},
		{then, Counter{510, 1010}, 500, false},
		{then, Counter{510, 1010}, 510, true},
		{then, Counter{510, 1010}, 511, false},
		{Counter{32000, 1000}, Counter{400, 2000}, 32001, true},
		{Counter{32000, 1000}, Counter{400, 2000}, 400, true},
		{Counter{32000, 1000}, Counter{400, 2000}, 401, false},
		{then, Counter{510, 40000}, 7, true},
		{Counter{}, Counter{}, 7, true},
	} {
		if got := test.now.MayHaveIssued(test.pid, test.then); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
