package orphans

import (
	"slices"

	"github.com/diewith/diewith/internal/sys/peers"
	"github.com/diewith/diewith/internal/sys/proc"
)

// judge divides adopted processes and their descendants into trees, and gives
// each its state. It takes them oldest first. There are three rules:
//
//  1. A descendant goes with an abandoned parent only while it is tied to that
//     tree, and nothing marks it as meant to stay. Otherwise it is a tree of its
//     own, and at most a suspect.
//  2. A pipeline is judged whole.
//  3. What is in use is at most a suspect.
func judge(adopted []*process) []*Tree {
	d := &division{placed: map[*process]bool{}, byStream: map[standardStream][]*process{}}
	for _, top := range adopted {
		for _, p := range top.family() {
			for _, fd := range []int{stdin, stdout} {
				if near := p.stream(fd).Near; near.HasPeer() {
					d.byStream[standardStream{fd, near}] = append(d.byStream[standardStream{fd, near}], p)
				}
			}
		}
	}
	for _, top := range adopted {
		if !d.placed[top] {
			d.grow(d.takePipeline(top))
		}
	}
	allowForHelpers(d.trees)
	return d.trees
}

// division is the work of one call to judge.
type division struct {
	trees  []*Tree
	placed map[*process]bool
	// byStream lists the processes that have an end as their stdin or stdout,
	// parents first.
	byStream map[standardStream][]*process
}

type standardStream struct {
	fd  int
	end peers.End
}

// takePipeline finds the stages that a process is joined to among its siblings
// and their descendants. All adopted processes count as siblings.
func (d *division) takePipeline(first *process) pipeline {
	stages, taken, followed := pipeline{first}, map[*process]bool{first: true}, map[standardStream]bool{}
	descends := func(p *process) bool {
		for p != nil && !taken[p] {
			p = p.parent
		}
		return p != nil
	}
	d.placed[first] = true
	for i := 0; i < len(stages); i++ {
		for _, far := range []standardStream{{stdout, stages[i].stream(stdin).Far}, {stdin, stages[i].stream(stdout).Far}} {
			if followed[far] {
				continue
			}
			followed[far] = true
			for _, p := range d.byStream[far] {
				if !d.placed[p] && (p.parent == first.parent || descends(p)) {
					stages, taken[p], d.placed[p] = append(stages, p), true, true
				}
			}
		}
	}
	sortByAge(stages)
	return stages
}

// grow makes a tree of a pipeline and of the descendants that go with it, and
// further trees of those that do not.
func (d *division) grow(stages pipeline) {
	root, v := stages[0], stages.byStreams(nil)
	var (
		members []*process
		apart   []pipeline
	)
	if v.state == Abandoned {
		members, apart = d.takeTied(stages)
	} else {
		members = d.takeAllButNohup(stages)
	}
	sortByAge(members)
	v.bySurroundings(members)

	tree := &Tree{State: v.state, unseen: v.unseen && v.state == Detached}
	for _, member := range members {
		tree.Members = append(tree.Members, member.Info)
	}
	if _, outputs, _ := stages.outer(); len(outputs) > 0 {
		tree.output = outputs[0].Near.Stream
	}
	tree.explain(root, v)
	tree.addEvidence(stages, members)
	sockets := socketsOf(members)
	tree.Ports = sockets.Ports()
	tree.Use, _ = sockets.Uses()
	if tree.Use != (peers.Use{}) {
		tree.doubt(tree.Use.String())
	}
	d.trees = append(d.trees, tree)
	for _, others := range apart {
		d.grow(others)
	}
}

// explain gives the reasons, and leaves Abandoned only to what nobody looks after.
func (t *Tree) explain(root *process, v verdict) {
	if root.parent == nil {
		t.Reasons = []string{"it was adopted by " + root.adopter.Describe()}
	} else {
		t.doubt("it was started by " + root.parent.Describe() + ", a leftover that it can outlive")
	}
	switch {
	case t.unseen:
		t.Reasons = append(t.Reasons, peers.ErrHidden.Error())
	case t.State == Detached:
		t.Reasons = append(t.Reasons, "nothing shows that it is unwanted, so it may be a daemon or a nohup job")
	}
	t.Reasons = append(t.Reasons, v.reasons...)
	if root.kept {
		t.doubt(keptReason)
	}
}

const keptReason = "it is part of a live run"

// addEvidence records what the members show, beyond the state.
func (t *Tree) addEvidence(stages pipeline, members []*process) {
	root := stages[0]
	t.witness = witness(members).Info
	t.Signs, t.Origins = root.streamSigns(), startedBy(members)
	t.DirectoryDeleted, t.LostChannel, t.InLiveRun = root.directoryDeleted, root.hasLostChannel(), root.kept
	if t.unseen {
		t.Signs.Unreadable = peers.ErrHidden.Error()
	}
	// nohup on one stage counts for the whole pipeline. On a child it counts for the root, which may
	// have overwritten its own environment.
	if slices.ContainsFunc(members, func(p *process) bool { return p.signs.underNohup() }) {
		t.Signs.Starter = "nohup"
	}
	t.OnTerminal = slices.ContainsFunc(members, func(p *process) bool { return p.holds(peers.Terminal) })
	inputs, _, _ := stages.outer()
	t.Fed = slices.ContainsFunc(inputs, func(d peers.Descriptor) bool { return d.Near.HasPeer() && !d.PeerGone })
}

// takeAllButNohup returns a pipeline with its descendants, apart from those under nohup. It is for a
// tree that is not abandoned, and so is ended only when it is named.
func (d *division) takeAllButNohup(stages pipeline) []*process {
	members := slices.Clone(stages)
	for i := 0; i < len(members); i++ {
		for _, child := range members[i].children {
			if !d.placed[child] && (!child.signs.underNohup() || members[i].signs.underNohup()) {
				members, d.placed[child] = append(members, child), true
			}
		}
	}
	return members
}

// takeTied returns an abandoned pipeline with the descendants that a pipe or socket ties to it. Each
// of the others begins a tree of its own.
func (d *division) takeTied(stages pipeline) (members []*process, apart []pipeline) {
	members = slices.Clone(stages)
	held := ends{}.add(members)
	for i := 0; i < len(members); i++ {
		for _, child := range members[i].children {
			if d.placed[child] {
				continue
			}
			if next := d.takePipeline(child); next.goesWith(members[i], held) {
				members, held = append(members, next...), held.add(next)
			} else {
				apart = append(apart, next)
			}
		}
	}
	return members, apart
}

// goesWith reports whether a pipeline is ended together with the abandoned tree of its parent. held
// has that tree's ends of pipes and sockets. The pipeline is judged as if those were closed already.
func (stages pipeline) goesWith(parent *process, held ends) bool {
	first := stages[0]
	if stages.underNohup() {
		return false
	}
	if first.hidden { // as a browser's sandboxed children are
		return first.PGID == parent.PGID && (!first.signs.InBackground || parent.signs.InBackground)
	}
	alone := stages.byStreams(held).state
	inputs, outputs, others := stages.outer()
	if slices.ContainsFunc(slices.Concat(inputs, outputs, others), func(d peers.Descriptor) bool { return held[d.Far] }) {
		return alone != Detached // it talks to the tree, and would show that it had lost it
	}
	if alone != Abandoned || !every(slices.Concat(inputs, outputs), func(d peers.Descriptor) bool { return held[d.Near] }) {
		return false
	}
	// The pipeline shares the dead launcher's streams. If it is in use and has its own group, it can
	// stay alone. In its parent's group it cannot, as npm would pass our signal on, so it joins the
	// tree, and its use protects the whole tree.
	if first.PGID == parent.PGID {
		return true
	}
	use, _ := socketsOf(first.family()).Uses()
	return use == peers.Use{}
}

// allowForHelpers doubts what shares its stdout with an older program that is in
// use. A helper that detached itself is as much in use as its program.
func allowForHelpers(trees []*Tree) {
	programs := map[peers.Stream]*Tree{}
	sortTreesByAge(trees)
	for _, tree := range trees {
		if program := programs[tree.output]; program != nil && tree.State == Abandoned {
			tree.doubt("it shares its stdout with " + program.Root().Describe() + ", which is in use")
		} else if program == nil && tree.output.HasPeer() && tree.Use != (peers.Use{}) {
			programs[tree.output] = tree
		}
	}
}

// doubt gives a reason why the tree may still be wanted.
func (t *Tree) doubt(reason string) {
	if !slices.Contains(t.Reasons, reason) {
		t.Reasons = append(t.Reasons, reason)
	}
	if t.State == Abandoned {
		t.State = Suspect
	}
}

func sortByAge(processes []*process) {
	slices.SortFunc(processes, func(a, b *process) int { return proc.ByAge(a.Info, b.Info) })
}

func sortTreesByAge(trees []*Tree) {
	slices.SortFunc(trees, func(a, b *Tree) int { return proc.ByAge(a.Root(), b.Root()) })
}
