package bpf

import (
	"errors"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// ring reads a BPF ring buffer without ever blocking. cilium's reader waits in
// an epoll of its own, which holds a thread, and spins on an unfinished record.
type ring struct {
	// consumer is a page that starts with our position.
	consumer []byte
	// producer is a page that starts with the kernel's position, then data.
	producer []byte
	// data is the buffer twice over, so that a record never wraps.
	data []byte
}

func mapRing(events *ebpf.Map) (*ring, error) {
	page, size := os.Getpagesize(), int(events.MaxEntries())
	consumer, err := unix.Mmap(events.FD(), 0, page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	producer, err := unix.Mmap(events.FD(), int64(page), page+2*size, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("mmap", err), unix.Munmap(consumer))
	}
	return &ring{consumer: consumer, producer: producer, data: producer[page:]}, nil
}

func position(page []byte) *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(&page[0])) }

// consumed and produced count bytes since the ring was made.
func (r *ring) consumed() uint64 { return position(r.consumer).Load() }
func (r *ring) produced() uint64 { return position(r.producer).Load() }

// peek returns the oldest record, or nil if the kernel has not finished one.
// The programs never discard a record, so that flag needs no handling.
func (r *ring) peek() []byte {
	at := r.consumed()
	if at == r.produced() {
		return nil
	}
	rest := r.data[at%uint64(len(r.data)/2):]
	length := atomic.LoadUint32((*uint32)(unsafe.Pointer(&rest[0])))
	if length&unix.BPF_RINGBUF_BUSY_BIT != 0 {
		return nil
	}
	return rest[unix.BPF_RINGBUF_HDR_SZ:][:length]
}

// release gives the space of the record from peek back to the kernel.
func (r *ring) release(record []byte) {
	const alignment = 8
	position(r.consumer).Add(uint64(unix.BPF_RINGBUF_HDR_SZ+len(record)+alignment-1) &^ (alignment - 1))
}

func (r *ring) Close() error {
	return errors.Join(unix.Munmap(r.consumer), unix.Munmap(r.producer))
}
