package differential

import (
	"syscall"
	"testing"

	"github.com/diewith/diewith/test/testbed"
)

// program is a real program, and how to drive it. It runs in a copy of testdata.
type program struct {
	name string
	// command is a shell's simple command, and tools are what it needs besides.
	command string
	tools   []string
	// prepare runs once, and returns a shell line to run before each start.
	prepare func(t *testing.T) string
	// workers names those of testdata/worker.py that it starts.
	workers []string
	// begin waits until it is ready, and gives it something to lose.
	begin func(r *run)
	// outlives lists the signals that do not end it, each with what it logs once it
	// has acted on one. Ctrl-C reaches the whole job, and always ends it.
	outlives map[syscall.Signal]string
	// finish has it end in its ordinary way. The default tells the workers to.
	finish func(r *run)
	// inspect is a shell line that describes what it left in binary files.
	inspect string
	// varies matches the lines of output and files that differ between two direct
	// runs, and variesAtCtrlC those that do so when parent and child both get SIGINT.
	varies, variesAtCtrlC string
}

// silently is for a signal that only wakes the workers' parent, or is ignored.
const silently = ""

func programs() []program {
	const npm = "npm run --no-update-notifier --no-progress --no-color --logs-max 0 "
	return []program{{
		name: "bash pipeline", command: "bash pipeline.sh", workers: []string{"a"},
		outlives: map[syscall.Signal]string{syscall.SIGINT: silently},
		inspect:  "gzip -d <archive.gz; rm archive.gz",
	}, {
		name: "make -j", command: "make -j2", workers: []string{"a", "b"},
		outlives: map[syscall.Signal]string{syscall.SIGINT: "Deleting file 'a.out'", syscall.SIGHUP: "Deleting file 'a.out'"},
	}, {
		name: "npm script", command: npm + "shell", workers: []string{"a"},
		outlives: map[syscall.Signal]string{syscall.SIGINT: silently},
	}, {
		name: "npm script with exec", command: npm + "exec", workers: []string{"a"},
		variesAtCtrlC: "^SIGINT( SIGINT)?$", // npm passes on its own, and the kernel may merge the two
	}, {
		name: "Python multiprocessing", command: "python3 pool.py", workers: []string{"a", "b"},
		outlives: map[syscall.Signal]string{syscall.SIGINT: silently},
		inspect:  `rm "/dev/shm/${PWD##*/}" 2>/dev/null && echo the segment was left`,
	}, {
		name: "gunicorn", command: "gunicorn -c webapp.py webapp:app",
		begin:         func(r *run) { r.see("The worker is ready", 1) },
		outlives:      map[syscall.Signal]string{syscall.SIGHUP: "Worker exiting"},
		finish:        finishGunicorn,
		variesAtCtrlC: "Worker exiting|was terminated",
	}, {
		name: "nginx", command: "nginx -p . -e stderr -c nginx.conf",
		begin:    func(r *run) { r.see("start worker process ", 1) },
		outlives: map[syscall.Signal]string{syscall.SIGHUP: "exited with code"},
		finish:   func(r *run) { r.command().Signal(syscall.SIGQUIT) },
		varies:   "SIGIO",
	}, {
		name: "PostgreSQL", command: asNobody + " postgres -D data -h '' -k $PWD/data", tools: []string{"postgres", "psql"},
		prepare:  initdb,
		begin:    beginTransaction,
		outlives: map[syscall.Signal]string{syscall.SIGTERM: "smart shutdown", syscall.SIGHUP: "reloading configuration"},
		finish:   commitTransaction,
		inspect:  "pg_controldata data | grep state; ls data/postmaster.pid",
	}, {
		name: "redis", command: "redis-server --port 0 --unixsocket socket --pidfile pid --save 3600 1", tools: []string{"redis-cli"},
		begin: func(r *run) {
			r.see("eady to accept connections", 1)
			r.bed.WantExit(r.bed.Run("redis-cli", "-s", "socket", "set", "key", "value"), 0)
		},
		outlives: map[syscall.Signal]string{syscall.SIGHUP: silently},
		finish:   func(r *run) { r.bed.Run("redis-cli", "-s", "socket", "shutdown") },
		inspect:  "redis-check-rdb dump.rdb | grep 'keys read'; rm dump.rdb",
	}}
}

func finishGunicorn(r *run) {
	if r.signal == syscall.SIGHUP {
		r.see("The worker is ready", 2)
	}
	r.command().Signal(syscall.SIGTERM)
}

// PostgreSQL refuses to run as root.
const asNobody = "setpriv --reuid nobody --regid nogroup --clear-groups"

// initdb makes one cluster, for each run to copy.
func initdb(t *testing.T) string {
	b := testbed.New(t).AsOrdinaryUser()
	b.WantExit(b.Run("initdb", "--no-sync", "--no-locale", "--auth=trust", "--username=test", "--wal-segsize=1", "data"), 0)
	return "cp -a " + b.Dir + "/data . && echo 'fsync = off' >>data/postgresql.conf"
}

func beginTransaction(r *run) {
	r.see("ready to accept connections", 1)
	r.client = r.bed.Start("psql", "-X", "-h", r.bed.Dir+"/data", "-U", "test", "postgres")
	r.client.Send("begin; create table kept ();")
	r.client.ExpectStdout("CREATE TABLE")
}

func commitTransaction(r *run) {
	r.client.Send(`commit; \q`)
	result := r.client.Finish()
	r.bed.WriteFile("client", result.Stdout+result.Stderr, 0o644)
	if r.signal != syscall.SIGTERM {
		r.command().Signal(syscall.SIGTERM)
	}
}
