package bpf

import "errors"

// unavailableError is a line for people, with its cause kept for [errors.Is].
type unavailableError struct {
	message string
	cause   error
}

func (e *unavailableError) Error() string { return e.message }
func (e *unavailableError) Unwrap() error { return e.cause }

func unsupported(needs string) error {
	return &unavailableError{"eBPF needs " + needs, errors.ErrUnsupported}
}
