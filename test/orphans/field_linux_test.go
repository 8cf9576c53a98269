package orphans

import (
	"slices"
	"testing"
)

// larksuite/lark-openapi-mcp 59, DollhouseMCP/mcp-server 1711
func TestOldServersAreEndedBesideLiveOnesOfTheSameName(t *testing.T) {
	isolated(t, func(b bed) {
		var old, live []started
		program := act("spawn [ say ready hold ] hold")
		for i := range 24 {
			in, out := b.input(), b.output()
			if i%2 == 0 {
				in, out = b.socketPair(), b.socketPair()
			}
			old = append(old, b.start(server{in: in.broken(), out: out.broken(), program: program}))
			if i%8 == 0 {
				live = append(live, b.start(server{in: b.socketPair(), out: b.socketPair(), launcher: "launch wait", program: program}))
			}
		}
		b.wantListed(old...)
		b.wantExit(b.orphans(""), 0, "abandoned: 24 trees (48 processes, ", "diewith orphans --end\n")
		b.wantAlive(slices.Concat(old, live)...)
		b.wantExit(b.orphans("--end --yes"), 0, "ended "+named(old[23])+": 2 processes\n")
		b.wantGone(old...)
		b.wantAlive(live...)
		b.wantListed()
	})
}

// theQuert/cc-reaper 8 and 28
func TestWhatRunsUnderInitOnPurposeIsLeft(t *testing.T) {
	isolated(t, func(b bed) {
		testRun := b.start(server{in: b.null(), out: b.log(), program: underNohup(
			act("spawn [ say ready times 100000 [ spawn [ exit 0 ] wait sleep 20ms ] ] hold", "--project", "claude-plugin")...)})
		devServer, _ := b.serve(server{in: b.null(), out: b.log(), program: act(obedient, "/home/me/.claude/worktrees/site")})
		devServerOfAClosedTab, _ := b.serve(server{in: b.null(), out: b.output().broken(), program: act(obedient, "mcp-server")})
		scanner := b.start(server{in: b.null(), out: b.socketPair(), program: act("setsid "+obedient, "--exclude", "claude")})
		b.wantListed(devServerOfAClosedTab)
		b.wantExit(b.orphans("--end --yes"), 0)
		b.wantAlive(testRun, devServer, devServerOfAClosedTab, scanner)
	})
}
