package transparency

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// Abilityai/trinity 1595
func TestDetachedGitGCEndsWithTheRunUnlessItIsWaitedFor(t *testing.T) {
	// The repository has two packs, which is one too many. git looks for its own
	// parts in GIT_EXEC_PATH, where this one holds the repacking back.
	const (
		prepare = `git init -q . && git config user.name a && git config user.email a@example.com && git config gc.autoPackLimit 1 &&
			for n in 1 2; do git commit -q --allow-empty -m $n && git repack -q; done`
		slowGit = "#!/bin/sh\ncase $1 in repack) sleep $DELAY;; esac\nexec \"$REAL_GIT\" \"$@\"\n"
	)
	type setting struct {
		flags, config, delay string
		packs                int
	}
	forEach(t, map[string]setting{
		"by default":          {delay: "60", packs: 2},
		"--wait-all":          {flags: "--wait-all", delay: "0.2", packs: 1},
		"gc.autoDetach=false": {config: "-c gc.autoDetach=false", delay: "0.2", packs: 1},
	}, func(t *testing.T, b *testbed.Bed, c setting) {
		if c.packs == 2 {
			testbed.KernelLimit(t, "a system program that detaches between two scans shows no marker", testbed.MacOS, testbed.Sandbox)
		}
		git := testbed.RequireTool(t, "git")
		b.Env = append(b.Env, "HOME="+b.Dir, "XDG_CONFIG_HOME=", "GIT_CONFIG_NOSYSTEM=1", "REAL_GIT="+git, "DELAY="+c.delay)
		b.WantExit(b.Run(shell(prepare)...), 0)
		b.Env = append(b.Env, "GIT_EXEC_PATH="+filepath.Dir(b.WriteFile("git", slowGit, 0o755)))
		got := b.Run(wrap(c.flags, append([]string{git}, strings.Fields(c.config+" commit --allow-empty -m 3")...)...)...)
		b.WantExit(got, 0)
		packs, _ := filepath.Glob(b.Dir + "/.git/objects/pack/*.pack") // the pattern is sound
		if ended := strings.Contains(got.Stderr, "; ended "); len(packs) != c.packs || ended != (c.packs == 2) {
			t.Errorf("there are %d packs, want %d:\n%s", len(packs), c.packs, got.Stderr)
		}
	})
}
