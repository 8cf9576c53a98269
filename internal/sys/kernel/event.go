package kernel

// Event is a change to a kqueue, or something that it reports.
type Event struct {
	Ident  int
	Filter Filter
	Flags  Flags
	Notes  Notes
	Data   int64
}

// Filter is the kind of thing that an Event is about. Unlike the flags and the
// notes, filters have other numbers on NetBSD, so these are our own.
type Filter uint8

// The filters.
const (
	Readable Filter = iota // EVFILT_READ
	Writable               // EVFILT_WRITE
	Process                // EVFILT_PROC
	Timer                  // EVFILT_TIMER
)

// Flags are kqueue's EV_ flags.
type Flags uint16

// The flags.
const (
	Add     Flags = 0x1
	Delete  Flags = 0x2
	OneShot Flags = 0x10
	Clear   Flags = 0x20
	EOF     Flags = 0x8000
)

// Notes are kqueue's NOTE_ flags.
type Notes uint32

// The notes.
const (
	LowWater Notes = 0x1
	Exec     Notes = 0x20000000
	Fork     Notes = 0x40000000
	Exit     Notes = 0x80000000
)
