package testbed

import (
	"os"
	"strings"
	"testing"
)

func TestAStreamShowsWhatWasWrittenThoughNothingHasGatheredIt(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	s := &stream{pipe: r, changed: make(chan struct{})}
	defer s.close()
	written := strings.Repeat("x", 2*pieceSize+1)
	if _, err := w.WriteString(written); err != nil {
		t.Fatal(err)
	}
	if got := s.String(); got != written {
		t.Errorf("got %d bytes of %d", len(got), len(written))
	}
}
