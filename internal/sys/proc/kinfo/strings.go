package kinfo

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
)

var errMalformedStrings = errors.New("malformed list of arguments or variables")

// Strings decodes strings that each end in a NUL, which is how Linux, FreeBSD and NetBSD give a
// command line or an environment.
func Strings(data []byte) []string {
	if len(data) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

// ProcArgs2 decodes macOS's KERN_PROCARGS2: the argument count, the program's
// path padded to 8 bytes, the arguments, and the environment. See
// sysctl_procargsx in xnu's bsd/kern/kern_sysctl.c.
//
// Only padding separates the environment from the key=value strings that the
// kernel adds for the loader. With no padding, or no environment before it, env
// includes those too.
func ProcArgs2(data []byte) (args, env []string, err error) {
	const countSize, alignment = 4, 8
	if len(data) < countSize {
		return nil, nil, errMalformedStrings
	}
	count, area := binary.NativeEndian.Uint32(data), data[countSize:]
	next := bytes.IndexByte(area, 0)
	if next < 0 {
		return nil, nil, errMalformedStrings
	}
	// Skipping every NUL would swallow an empty first argument.
	for next++; next%alignment != 0 && next < len(area) && area[next] == 0; {
		next++
	}
	rest := area[next:]
	for range count {
		arg, after, found := bytes.Cut(rest, []byte{0})
		if !found {
			return nil, nil, errMalformedStrings
		}
		args, rest = append(args, string(arg)), after
	}
	// A process title, as libuv sets it for npm, overwrites the arguments and is
	// padded with NULs up to the environment.
	for rest = bytes.TrimLeft(rest, "\x00"); ; {
		variable, after, found := bytes.Cut(rest, []byte{0})
		if !found || len(variable) == 0 {
			return args, env, nil
		}
		env, rest = append(env, string(variable)), after
	}
}

// Vector decodes OpenBSD's KERN_PROC_ARGV and KERN_PROC_ENV: pointers up to a
// null one, and then the strings that they point to. The pointers are absolute,
// so base is the address that data had when the kernel filled it.
func Vector(data []byte, base uint64, pointerSize int) ([]string, error) {
	var list []string
	// The strings come in order; insisting on it bounds the result's size.
	unread := uint64(0)
	for at := 0; at+pointerSize <= len(data); at += pointerSize {
		pointer := field{at, pointerSize}.unsigned(data)
		if pointer == 0 {
			return list, nil
		}
		offset := pointer - base
		if offset < unread || offset >= uint64(len(data)) {
			break
		}
		text, _, found := bytes.Cut(data[offset:], []byte{0})
		if !found {
			break
		}
		list = append(list, string(text))
		unread = offset + uint64(len(text)) + 1
	}
	return nil, errMalformedStrings
}
