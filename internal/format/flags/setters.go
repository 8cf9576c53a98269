package flags

// Switch returns a flag that sets target, or clears it when it is turned off.
func Switch(long, help string, target *bool) Flag {
	return Flag{Long: long, Help: help, Off: func() { *target = false }, Set: func(string) error {
		*target = true
		return nil
	}}
}

// Into makes a Flag's Set from a parser and the place for its result.
func Into[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(value string) (err error) {
		*target, err = parse(value)
		return err
	}
}

// Onto is Into for a flag that may be repeated.
func Onto[T any, S ~[]T](target *S, parse func(string) (T, error)) func(string) error {
	return func(value string) error {
		parsed, err := parse(value)
		*target = append(*target, parsed)
		return err
	}
}

// Verbatim is the parser that takes any text.
func Verbatim[T ~string](value string) (T, error) { return T(value), nil }
