package link

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestPeerThatDoesNotReadLosesOnlyObsoleteNews(t *testing.T) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	sender, peer := Inherit(ends[0]), Inherit(ends[1])
	defer sender.Close()
	defer peer.Close()
	sender.NeverBlock()
	peer.NeverBlock()
	const count = 5000 // far more than a socket holds
	for pid := 1; pid <= count; pid++ {
		var m Message
		m.Kind, m.Result.PID = Finished, pid
		Send(sender, &m)
		m.Kind = Suspended
		SendLatest(sender, &m)
	}
	if sender.PollFd().Events&unix.POLLOUT == 0 {
		t.Fatal("the sender does not wait for room")
	}
	var (
		results int
		last    *Message
	)
	for ; peer.Fill(); sender.Push() {
		for last = range Messages(peer) {
			if last.Kind == Finished {
				results++
			}
			if last.Result.PID != results {
				t.Fatalf("after %d results came %+v", results, last)
			}
		}
	}
	if results != count || last.Kind != Suspended {
		t.Errorf("%d of %d results came, and last of all %+v", results, count, last)
	}
}
