package tree

import "github.com/diewith/diewith/internal/sys/proc"

// Load is Refresh from a table that the caller has read, for runs born no earlier
// than since. It sorts the table, oldest first.
func (s *Snapshot) Load(table []proc.Info, since proc.Birth) {
	s.readings++
	s.earlier, s.markers = s.markers, make(map[proc.Identity]marker, len(s.markers))
	s.since, s.err = since, nil
	s.load(table)
}
