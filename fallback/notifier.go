package fallback

// Notifier is a kqueue that becomes readable when a watched process exits or a
// watched descriptor hangs up. A wake-up is a hint, and may be repeated or
// spurious: call [Notifier.Drain] and then ask [Process.Gone].
//
// Get one from [NewNotifier]. It is not safe for concurrent use.
type Notifier struct {
	fd    int
	queue *queue //nolint:unused // it is on the systems that have kqueue
}

// NewNotifier opens a kqueue on macOS, FreeBSD, OpenBSD and NetBSD. Elsewhere
// it returns [errors.ErrUnsupported].
func NewNotifier() (*Notifier, error) { return openQueue() }

// WatchExit asks for a wake-up when the process exits. Check the process once
// afterwards, since the PID may have changed hands before the watch began.
//
// After an error, keep polling: NetBSD gives EACCES for another user's
// process, and ESRCH can mean one that has only begun to exit.
//
// The kernel reports an exit slightly before the process table shows it, so
// the wake-up is repeated at doubling intervals for about two seconds.
func (n *Notifier) WatchExit(pid int) error { return n.watchExit(pid) }

// WatchHangup asks for a wake-up when the other end of a pipe or socket is
// closed, or a socket's peer shuts down its writing half. Either end of a pipe
// may be watched. Nothing is read, and unread data does not keep the Notifier
// readable. Closing fd ends the watch.
//
// A named FIFO or a file may be accepted and yet never report a hang-up.
func (n *Notifier) WatchHangup(fd int) error { return n.watchHangup(fd) }

// Fd returns the descriptor to wait on with poll(2) for POLLIN, or -1 after
// Close. It is close-on-exec, and still belongs to the Notifier.
func (n *Notifier) Fd() int { return n.fd }

// Drain consumes the pending wake-ups without blocking, and returns the
// descriptors that have hung up. Those are no longer watched.
func (n *Notifier) Drain() (hungUp []int) { return n.drain() }

// Close releases the kqueue. The watched descriptors stay open.
func (n *Notifier) Close() error { return n.close() }
