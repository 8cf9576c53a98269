package diewith

import "errors"

var (
	// ErrNoInit says that [Init] has not been called.
	ErrNoInit = errors.New("diewith: call diewith.Init first in main (or in TestMain) before starting a command")
	// ErrNameInUse says that a Group is running that name in that scope.
	ErrNameInUse = errors.New("the name is in use")
	// ErrNotFound says that a Group is not running that name in that scope.
	ErrNotFound = errors.New("no such run")
)
