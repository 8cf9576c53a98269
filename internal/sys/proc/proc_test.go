package proc

import "testing"

func TestIdentitiesOfOneProcess(t *testing.T) {
	known := Identity{PID: 7, Birth: 100, Serial: 5000}
	for name, other := range map[string]struct {
		Identity
		same bool
	}{
		"the same":                  {known, true},
		"a record with no serial":   {Identity{PID: 7, Birth: 100}, true},
		"a successor, in that tick": {Identity{PID: 7, Birth: 100, Serial: 5001}, false},
		"a later successor":         {Identity{PID: 7, Birth: 105}, false},
		"another PID":               {Identity{PID: 8, Birth: 100}, false},
	} {
		if known.Is(other.Identity) != other.same || other.Is(known) != other.same {
			t.Errorf("%s: Is should give %v both ways", name, other.same)
		}
	}
}
