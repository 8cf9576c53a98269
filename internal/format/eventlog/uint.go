package eventlog

import "strconv"

// Uint makes a numeric field that may not fit an int, such as a size in bytes.
func Uint(name string, value uint64) Field { return Field{name, strconv.AppendUint(nil, value, 10)} }
