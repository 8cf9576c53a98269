// Torture grows random process trees under diewith, and kills something at a
// random instant. It needs root, and runs in a PID namespace of its own.
//
// A round's configuration, tree, victims and delays all follow from the seed and
// the round's number, so -only replays it; the scheduler's choices do not repeat.
//
// # Settings
//
// The settings take turns: four backends in three containment modes, and the portable
// variant. The grace period is 0, 5 or 30 ms, with any of the three orders. A quarter
// of the rounds have a terminal, and a quarter have --on-stop, in nested runs too.
// Some have a low --max-processes, so that jobs are being ended meanwhile.
//
// # Trees
//
// A tree has up to 11 planned processes and 7 levels, plus those that they start on
// SIGTERM or fork outright. Trees use filters, parents that forward SIGTERM, new groups
// and sessions, double forks, empty environments, threads that fork, first threads that
// exit, ignored and blocked signals, stopped processes, nested runs, and names such as
// ") R 1 (". The two shapes that only a subreaper or a container can find are left out
// where there will be neither.
//
// # Endings
//
// The ending comes 0 to 100 ms after the launch, mostly early. It is SIGKILL to the
// launcher, its group, the front, the keeper or both; SIGKILL to the keeper as it reaps
// the command; SIGTERM to the front; sweep --active; a memory limit; or the command's
// exit. Half of the rounds get a second one in mid-stop. Where both of diewith's
// processes can have died, a sweep follows.
//
// Some rounds first have a step that must leave the command alone: stop --only for one
// of its descendants, a sweep from a time namespace, or the library's Adopt beside a
// marker with an empty ID.
//
// One round in twelve runs an MCP server beside its tree, under mcp run --sleep. Its
// ending comes as the server falls asleep, or after a call that wakes it again.
//
// # Bystanders
//
// A bystander dies of any signal that diewith sends. One is the front's sibling, one
// starts at each step, and one carries the run's marker during sweep --active. Four
// rounds run at once, and the namespace's PID counter is put back to 100 whenever it
// has passed 500, so that freed PIDs are soon used again. Before Linux 6.9, that can
// very rarely give a bystander both the PID and the start time of a portable round's
// member. It is then signalled; docs/platforms.md states that limit.
//
// # When a round passes
//
// No process survives, no bystander is hurt, and no record or cgroup is left. The
// --on-stop command has run at most once, and exactly once if the command started and
// the keeper was not killed. A subreaper above the launcher, which reaps nothing, holds
// no zombie of the tree; that check is left out where no diewith was there to reap.
package main
