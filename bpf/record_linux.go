package bpf

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"syscall"
	"time"
)

// The sizes of the records in kernel/programs.c.
const (
	nudgeSize  = 8
	headerSize = 40
	exitSize   = headerSize + 32
)

// decode copies an event out of a record. The kernel's monotonic clock read
// zero at epoch.
func decode(record []byte, epoch time.Time) (Event, error) {
	if len(record) < headerSize {
		return Event{}, malformed(record)
	}
	order := binary.LittleEndian
	event := Event{
		Time: epoch.Add(time.Duration(order.Uint64(record[0:]))),
		PID:  int(order.Uint32(record[12:])),
		PPID: int(order.Uint32(record[16:])),
		Comm: cString(record[24:headerSize]),
	}
	body := record[headerSize:]
	switch kind := order.Uint32(record[8:]); {
	case kind == uint32(Fork) && len(record) == headerSize:
		event.Kind = Fork
	case kind == uint32(Exec):
		event.Kind = Exec
		event.Path = cString(body)
	case kind == uint32(Exit) && len(record) == exitSize && order.Uint32(body[8:]) <= uint32(CauseKernel):
		event.Kind = Exit
		event.Lifetime = time.Duration(order.Uint64(body[0:]))
		status := order.Uint32(record[20:])
		event.Signal = syscall.Signal(status & 0x7f)
		if event.Signal == 0 {
			event.Code = int(status >> 8 & 0xff)
			break
		}
		event.Cause = Cause(body[8])
		if event.Cause == CauseProcess {
			event.SenderPID = int(order.Uint32(body[12:]))
			event.SenderComm = cString(body[16:])
		}
	default:
		return Event{}, malformed(record)
	}
	return event, nil
}

func malformed(record []byte) error {
	return fmt.Errorf("malformed eBPF record of %d bytes", len(record))
}

func cString(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}
