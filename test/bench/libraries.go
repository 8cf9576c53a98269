//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// Each program takes turns between its library and its own spawning of the command
// "diewith -- /bin/true", and prints the two times in seconds.
const (
	nodeStarts = `
const [, library, binary, rounds] = process.argv;
const time = async (start) => { const began = performance.now(); await require("events").once(start(), "close"); return (performance.now() - began) / 1e3; };
(async () => {
  for (let i = 0; i < rounds; i++)
    console.log(await time(() => require(library).spawn("/bin/true")), await time(() => require("child_process").spawn(binary, ["--", "/bin/true"])));
})()`
	pythonStarts = `
import subprocess, sys, time
sys.path.insert(0, sys.argv[1])
import diewith
def timed(start, args):
    began = time.perf_counter()
    start(args).wait()
    return time.perf_counter() - began
for _ in range(int(sys.argv[3])):
    print(timed(diewith.Popen, ["/bin/true"]), timed(subprocess.Popen, [sys.argv[2], "--", "/bin/true"]))`
)

// libraries measures what the Node and Python packages add to the command's own cost.
func (b *bench) libraries() error {
	w, site := b.builds()[0], filepath.Join(b.dir, "site")
	_, source, _, _ := runtime.Caller(0)
	packaging := filepath.Join(filepath.Dir(source), "../../packaging")
	nodePackage := filepath.Join(site, "node")
	err := errors.Join(
		os.CopyFS(nodePackage, os.DirFS(filepath.Join(packaging, "npm/diewith"))), os.MkdirAll(filepath.Join(nodePackage, "built"), 0o755),
		os.CopyFS(filepath.Join(site, "diewith"), os.DirFS(filepath.Join(packaging, "python/diewith"))), os.MkdirAll(filepath.Join(site, "bin"), 0o755),
		os.Symlink(w.path(), filepath.Join(nodePackage, "built/diewith")), os.Symlink(w.path(), filepath.Join(site, "bin/diewith")))
	if err != nil {
		return err
	}
	for _, c := range []struct {
		language string
		program  []string
	}{{"Node", []string{"node", "-e", nodeStarts, nodePackage}}, {"Python", []string{"python3", "-c", pythonStarts, site}}} {
		printed, err := output(append(c.program, w.path(), strconv.Itoa(scaled(b, 300)))...)
		if err != nil {
			return err
		}
		var added samples
		for line := range strings.Lines(string(printed)) {
			var library, command float64
			if _, err := fmt.Sscan(line, &library, &command); err != nil {
				return err
			}
			added = append(added, library-command)
		}
		b.report(row{
			table: scaleTable, label: "What the " + c.language + " library adds to a start", unit: inMilliseconds,
			columns: []wrapper{w}, results: results{w.name: added}, target: withinSeconds(0.002),
		})
	}
	return nil
}
