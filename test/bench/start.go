//go:build linux

package main

func (b *bench) startUp() error {
	plain, err := b.timeTrue(ordinary, b.wrappers)
	if err != nil {
		return err
	}
	b.report(row{
		table: peersTable, label: "Running /bin/true", headline: "Running /bin/true",
		unit: inMilliseconds, columns: b.wrappers, results: plain, target: withinPeer(1.7, bubblewrap, plain),
	})
	contained, err := b.timeTrue(asPID1, b.inits())
	if err != nil {
		return err
	}
	b.report(row{
		table: peersTable, label: "Running /bin/true as PID 1", headline: "Running /bin/true as PID 1",
		unit: inMilliseconds, columns: b.inits(), results: contained, target: withinPeer(2, tini, contained),
	})
	return nil
}

func (b *bench) timeTrue(as role, wrappers []wrapper) (results, error) {
	return inTurns(scaled(b, 1000), wrappers, func(w wrapper) (samples, error) {
		took, err := b.time(as, w.wrap("/bin/true"))
		return seconds(took.total), err
	})
}
