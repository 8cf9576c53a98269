package snapshot

import (
	"slices"
	"testing"

	"github.com/diewith/diewith/internal/sys/proc"
)

func row(pid, parent int, birth proc.Birth) proc.Info {
	return proc.Info{Identity: proc.Identity{PID: pid, Birth: birth}, PPID: parent}
}

func TestAParentThatIsYoungerThanItsChildIsAStranger(t *testing.T) {
	s := &Snapshot{}
	s.Load([]proc.Info{row(7, 5, 20), row(5, 1, 30), row(8, 5, 40), row(1, 0, 1)})
	if got := s.Children(5); !slices.Equal(got, []proc.Info{row(8, 5, 40)}) {
		t.Errorf("its children are %v", got)
	}
	if !slices.Equal(s.Tops, []proc.Info{row(1, 0, 1), row(7, 5, 20)}) {
		t.Errorf("the tops are %v", s.Tops)
	}
}

func TestWhenAFactIsReadAgain(t *testing.T) {
	old, young := row(7, 5, 1), row(8, 5, 1<<62)
	renamed, adopted := old, old
	renamed.Name, adopted.PPID = "other", 1
	for name, c := range map[string]struct {
		lasting, forShowing bool
		before, after       proc.Info
		want                int
	}{
		"evidence, at every load":            {false, false, old, old, 10},
		"for showing, now and then":          {false, true, old, old, 3},
		"a lasting one, never":               {true, false, old, old, 1},
		"a lasting one, after a new name":    {true, false, old, renamed, 2},
		"a lasting one, after an adoption":   {true, false, old, adopted, 2},
		"a lasting one, while it might exec": {true, false, young, young, 10},
	} {
		reads := 0
		fact := Fact[int]{Lasting: c.lasting, Read: func(proc.Info) int { reads++; return reads }}
		s, process := &Snapshot{ForShowing: c.forShowing}, c.before
		for range 10 {
			s.Load([]proc.Info{process})
			if first, second := fact.Of(s, process), fact.Of(s, process); first != second {
				t.Errorf("%s: it was read twice in one load", name)
			}
			process = c.after
		}
		if reads != c.want {
			t.Errorf("%s: it was read %d times, want %d", name, reads, c.want)
		}
	}
}
