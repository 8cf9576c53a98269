package proc

import (
	"os"
	"slices"
)

// Surroundings is what a process's descendants cannot get away from, even as orphans.
// The zero value says nothing.
type Surroundings struct {
	// Adopters are the process and its ancestors. No other process can adopt its orphans.
	Adopters []int
	// Coalition is macOS's number for an app with all that it forks, and 0 elsewhere.
	Coalition uint64
}

// OwnSurroundings returns this process's.
func OwnSurroundings() Surroundings {
	self := os.Getpid()
	own := Surroundings{Coalition: Coalition(self)}
	if ancestors, err := Ancestors(self); err == nil {
		own.Adopters = slices.Concat(ancestors, []int{self})
	}
	return own
}
