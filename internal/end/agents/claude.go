package agents

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/diewith/diewith/internal/sys/proc"
)

// isClaudeHook relies on AI_AGENT, which ends in "_agent" for a shell job. Only
// hooks, servers and the daemon get "_harness", and the last two get no CLAUDE_PID.
func isClaudeHook(env environment) bool {
	return strings.HasSuffix(env.value("AI_AGENT"), "_harness") && env.value("CLAUDE_PID") != "" && !isClaudeServer(env)
}

// isClaudeServer also recognises a server that has inherited CLAUDE_PID from a
// Claude Code further up.
func isClaudeServer(env environment) bool {
	session := env.value("CLAUDE_CODE_SESSION_ID")
	return session != "" && strings.Contains(env.value("CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS"), session)
}

// claudeMoveTime is how long a session may take to start again under the daemon.
const claudeMoveTime = time.Minute

// claudeBackgroundSession reads Claude Code's own files, as no process shows the link:
// a session that moves gets a new ID, and its jobs keep the old one. jobs/NAME/state.json
// has both IDs, and sessions/PID.json has NAME once the session runs again.
func claudeBackgroundSession(env environment) (pid int, found bool) {
	session := env.value("CLAUDE_CODE_SESSION_ID")
	// A session that moves starts its servers afresh, and gives those CLAUDE_JOB_DIR.
	if session == "" || isClaudeServer(env) && env.value("CLAUDE_JOB_DIR") == "" {
		return 0, false
	}
	home := cmp.Or(env.value("CLAUDE_CONFIG_DIR"), filepath.Join(env.value("HOME"), ".claude"))
	for _, name := range filesQuoting(session, filepath.Join(home, "jobs"), "state.json") {
		for _, file := range filesQuoting(name, filepath.Join(home, "sessions"), "") {
			pid, _ := strconv.Atoi(strings.TrimSuffix(file, ".json"))
			if row, err := proc.Read(pid); err == nil && !row.Zombie {
				return pid, true
			}
		}
		state, err := os.Stat(filepath.Join(home, "jobs", name, "state.json"))
		found = found || err == nil && time.Since(state.ModTime()) < claudeMoveTime
	}
	return 0, found
}

// filesQuoting lists each NAME in dir whose JSON file, dir/NAME/inner, has a string.
func filesQuoting(value, dir, inner string) (names []string) {
	const largest = 1 << 20
	entries, _ := os.ReadDir(dir) // most users have no such directory
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name(), inner)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest || filepath.Ext(path) != ".json" {
			continue
		}
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(`"`+value+`"`)) {
			names = append(names, entry.Name())
		}
	}
	return names
}
