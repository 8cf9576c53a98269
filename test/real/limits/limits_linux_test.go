package limits

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// program is a real program at work. Its script stays at its largest for $REST
// seconds, and prints "worked" at the end.
type program struct {
	name, script string
	tools        []string
	// prepare runs once, with no limit.
	prepare string
	// memory, in MiB, and processes are limits about a third above what Debian 12's
	// build holds. Sampled peaks vary too much to take them from a trial run.
	memory, processes uint64
	// shares says that its processes' resident sizes add up to more than the limit,
	// so that a rougher measure would end it. The script calls "resident" to show that.
	shares bool
}

const prelude = `set -e
PATH=$(echo /usr/lib/postgresql/*/bin | tr ' ' :):/usr/bin:/bin HOME=$PWD TMPDIR=$PWD
export HOME TMPDIR
: >log
resident() { ps -o rss= -p "$1" --ppid "$1" | awk '{ kB += $1 } END { print "resident", kB }'; }
`

var programs = []program{{
	name: "Chromium", tools: []string{"chromium"}, memory: 400, processes: 22,
	prepare: `echo '<script>kept = new Uint8Array(150 << 20).fill(1); console.log("worked")</script>' >page.html`,
	script: `rm -rf profile fifo; mkfifo fifo
		chromium --headless --no-sandbox --disable-gpu --user-data-dir=profile --enable-logging=stderr --remote-debugging-pipe \
			"file://$PWD/page.html" 3<fifo 4>/dev/null 2>log &
		exec 6>fifo
		until grep -q CONSOLE.*worked log; do sleep 0.1; done
		sleep $REST; printf '{"id":1,"method":"Browser.close"}\0' >&6; wait $!; echo worked`,
}, {
	name: "PostgreSQL", tools: []string{"pg_ctlcluster", "ps"}, memory: 130, processes: 33, shares: true,
	prepare: `initdb --no-sync --no-locale --auth=trust -U test data
		echo "create unlogged table t as select repeat('x', 1000) from generate_series(1, 60000)" | postgres --single -F -D data postgres`,
	script: `postgres -F -D data -h '' -k "$PWD" -c shared_buffers=320MB -c autovacuum=off 2>log & server=$!
		until pg_isready -q -h "$PWD" -U test; do sleep 0.1; done
		for client in 1 2 3 4; do
			CLIENT=$client psql -Xq -h "$PWD" -U test postgres -c 'select count(*) from t' \
				-c '\! touch read$CLIENT; until [ -e seen ]; do sleep 0.1; done' >/dev/null &
		done
		until [ "$(echo read?)" = 'read1 read2 read3 read4' ]; do sleep 0.1; done
		sleep $REST; resident $server; touch seen; kill $server; wait; rm read? seen; echo worked`,
}, {
	name: "make -j", tools: []string{"make", "cc"}, memory: 64, processes: 16,
	prepare: `seq 100 | sed 's/.*/int f&(int n) { int s = 0; while (n--) s += n * & % 7; return s; }/' >unit.c
		printf 'all: %s\n%%.o: unit.c\n\tcc -O2 -c $< -o $@\n' "$(seq -f %g.o -s ' ' 8)" >Makefile`,
	script: `until make -r -s -B -j4 && [ $REST = 1.5 ]; do :; done; echo worked`,
}, {
	name: "gunicorn", tools: []string{"gunicorn", "curl", "ps"}, memory: 155, processes: 14, shares: true,
	// Python's own exit copies the shared pages, a brief peak that only some runs would sample.
	prepare: `echo 'import atexit, os; atexit.register(os._exit, 0)
model = b"x" * (80 << 20); app = lambda _, start: (start("200 OK", []), [b"%d" % model.count(b"x")])[1]' >app.py`,
	script: `gunicorn --preload --workers 6 --bind unix:socket app:app 2>log & server=$!
		until [ "$(grep -c 'Booting worker' log)" = 6 ]; do sleep 0.1; done
		for request in $(seq 12); do curl -sSf --unix-socket socket http://localhost/ >/dev/null; done
		sleep $REST; resident $server; kill $server; wait $server; echo worked`,
}}

type done struct {
	Event     string
	Memory    uint64 `json:"peak_memory_bytes"`
	Processes uint64 `json:"peak_processes"`
}

// start returns the run, and a function that reads its events so far.
func start(t *testing.T, b *testbed.Bed, memory, processes uint64, script string) (*testbed.Process, func() (last done, limited bool)) {
	t.Helper()
	events, err := os.Create(filepath.Join(t.TempDir(), "events"))
	b.Check(err)
	defer events.Close()
	flags := fmt.Sprintf("--status-fd 5 --max-memory %dK --max-processes %d", memory>>10, processes)
	cmd := b.Command(testbed.Wrap(flags, testbed.Shell(prelude+script)...)...)
	cmd.ExtraFiles = []*os.File{events}
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET // Chromium must not call home
	return b.StartCommand(cmd), func() (last done, limited bool) {
		lines, err := os.ReadFile(events.Name())
		b.Check(err)
		for line := range bytes.Lines(lines) {
			limited = json.Unmarshal(line, &last) == nil && last.Event == "limit" || limited
		}
		return last, limited
	}
}

// Each program runs twice: with limits somewhat above what it holds, and with about
// half of the memory that it needs, which shows that it was being watched.
func TestRealProgramsNearALimitAreLeftAlone(t *testing.T) {
	testbed.RequireRoot(t)
	for _, p := range programs {
		t.Run(p.name, func(t *testing.T) {
			for _, tool := range p.tools {
				testbed.RequireTool(t, tool)
			}
			b := testbed.New(t).AsOrdinaryUser()
			b.Patience *= 4
			b.WantExit(b.Run(testbed.Shell(prelude+p.prepare)...), 0)
			memory, processes := p.memory<<20, p.processes
			run, events := start(t, b, memory, processes, "REST=1.5; "+p.script)
			result := run.Finish()
			near, limited := events()
			var resident uint64
			_, _ = fmt.Sscanf(result.Stdout, "resident %d", &resident) // not every script says
			t.Logf("held %d MiB of %d, in %d processes of %d; resident sizes add up to %d MiB", near.Memory>>20, memory>>20, near.Processes, processes, resident>>10)
			b.WantExit(result, 0)
			if limited || !strings.Contains(result.Stdout, "worked") {
				t.Errorf("it was not left alone: %+v", result)
			}
			if near.Memory < memory/2 || p.shares && resident<<10 <= memory {
				t.Error("it was not near its limit")
			}

			run, events = start(t, b, memory*2/5, processes, "REST=600; "+p.script)
			b.Eventually("half of its memory is found to be too little", func() bool {
				_, limited := events()
				return limited
			})
			run.Signal(syscall.SIGTERM)
			run.Finish()
		})
	}
}
