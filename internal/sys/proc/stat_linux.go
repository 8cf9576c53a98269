//go:build !model

package proc

import (
	"bytes"
	"errors"
	"strconv"
)

var errMalformedStat = errors.New("malformed line in /proc/PID/stat")

// Field numbers of /proc/PID/stat, as proc_pid_stat(5) counts them.
const (
	fieldState   = 3
	fieldParent  = 4
	fieldGroup   = 5
	fieldSession = 6
	fieldTTY     = 7
	fieldFlags   = 9
	fieldThreads = 20
	fieldStart   = 22
	fieldPending = 31
	fieldIgnored = 33
)

// splitStat returns the fields that follow the name, each at its number.
func splitStat(line []byte) (fields [fieldIgnored + 1][]byte) {
	_, rest, _ := bytes.Cut(line[bytes.LastIndexByte(line, ')')+1:], []byte{' '})
	for i := fieldState; i < len(fields); i++ {
		fields[i], rest, _ = bytes.Cut(rest, []byte{' '})
	}
	return fields
}

func parseStat(line []byte) (Info, error) {
	// The name may hold spaces and brackets; nothing after it does.
	open, end := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if open < 2 || end < open || end+2 >= len(line) {
		return Info{}, errMalformedStat
	}
	fields := splitStat(line)
	valid := len(fields[fieldState]) == 1
	number := func(text []byte) int64 {
		n, err := strconv.ParseInt(string(text), 10, 64)
		valid = valid && err == nil
		return n
	}
	info := Info{
		Identity: Identity{PID: int(number(line[:open-1])), Birth: Birth(number(fields[fieldStart]))},
		PPID:     int(number(fields[fieldParent])),
		PGID:     int(number(fields[fieldGroup])),
		SID:      int(number(fields[fieldSession])),
		TTY:      uint64(uint32(number(fields[fieldTTY]))),
		Name:     string(line[open+1 : end]),
	}
	threads := number(fields[fieldThreads])
	if !valid {
		return Info{}, errMalformedStat
	}
	switch fields[fieldState][0] {
	case 'Z', 'X':
		// The state is the first thread's; the others may still be running.
		info.Zombie = threads <= 1
	case 'T', 't':
		info.Stopped = true
	}
	return info, nil
}
