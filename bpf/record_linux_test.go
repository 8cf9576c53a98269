package bpf

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

func makeRecord(kind Kind, status uint32, body ...any) []byte {
	var record []byte
	header := []any{uint64(5), uint32(kind), uint32(7), uint32(6), status, [16]byte{'s', 'h', 0, 'x'}}
	for _, field := range append(header, body...) {
		var err error
		record, err = binary.Append(record, binary.LittleEndian, field)
		must(err)
	}
	return record
}

func exitRecord(status uint32, cause Cause) []byte {
	return makeRecord(Exit, status, uint64(9), uint32(cause), uint32(2), [16]byte{'k'})
}

func TestDecode(t *testing.T) {
	const dumpedCore = 0x80
	epoch := time.Unix(100, 0)
	for _, tc := range []struct {
		record []byte
		want   Event
	}{
		{makeRecord(Fork, 0), Event{Kind: Fork}},
		{makeRecord(Exec, 0, []byte("/bin/sh\x00")), Event{Kind: Exec, Path: "/bin/sh"}},
		{exitRecord(3<<8, CauseProcess), Event{Kind: Exit, Lifetime: 9, Code: 3}},
		{exitRecord(11|dumpedCore, CauseFault), Event{Kind: Exit, Lifetime: 9, Signal: unix.SIGSEGV, Cause: CauseFault}},
		{exitRecord(9, CauseProcess), Event{Kind: Exit, Lifetime: 9, Signal: unix.SIGKILL, Cause: CauseProcess, SenderPID: 2, SenderComm: "k"}},
	} {
		tc.want.Time, tc.want.PID, tc.want.PPID, tc.want.Comm = epoch.Add(5), 7, 6, "sh"
		if got, err := decode(tc.record, epoch); err != nil || got != tc.want {
			t.Errorf("got %#v, %v; want %#v", got, err, tc.want)
		}
	}
	for _, record := range [][]byte{nil, makeRecord(0, 0), makeRecord(Exit, 0), makeRecord(Fork, 0, byte(0)), exitRecord(9, 200)} {
		if got, err := decode(record, epoch); err == nil {
			t.Errorf("%x gave %v", record, got)
		}
	}
}

func TestStateMatchesTheObject(t *testing.T) {
	spec, err := ebpf.LoadCollectionSpecFromReader(bytes.NewReader(object))
	check(t, err)
	if got, want := binary.Size(state{}), int(spec.Maps["state"].ValueSize); got != want {
		t.Errorf("state has %d bytes in Go and %d in C", got, want)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(makeRecord(Fork, 0))
	f.Add(makeRecord(Exec, 0, []byte("/tmp/\x1b[2J\n\xff")))
	f.Add(exitRecord(9, CauseProcess))
	f.Add(exitRecord(1<<8, CauseUnknown))
	f.Fuzz(func(t *testing.T, record []byte) {
		event, err := decode(record, time.Unix(0, 0))
		if err != nil {
			return
		}
		if event.Kind < Fork || event.Kind > Exit || event.Code != 0 && event.Signal != 0 ||
			event.Signal == 0 && event.Cause != CauseUnknown || event.Cause != CauseProcess && event.SenderPID != 0 {
			t.Errorf("inconsistent event %#v", event)
		}
		if line := event.String(); !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("unsafe line %q", line)
		}
	})
}
