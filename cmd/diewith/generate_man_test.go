//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/end/result"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// roff builds a man page out of plain text.
type roff struct{ strings.Builder }

func (r *roff) text(text string) {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`).Replace
	for line := range strings.SplitSeq(escape(text), "\n") {
		if strings.HasPrefix(line, ".") {
			line = `\&` + line
		}
		fmt.Fprintln(r, line)
	}
}

// after writes text below a line of requests.
func (r *roff) after(requests, text string) {
	fmt.Fprintln(r, requests)
	r.text(text)
}

func (r *roff) item(term, text string) {
	r.after(".TP\n.B", term)
	r.text(text)
}

func (r *roff) flags(set flags.Set) {
	for _, f := range set {
		r.item(f.Spelling(), f.Help)
	}
}

func manPage() string {
	run, page := runCommand(nil), &roff{}
	// No date or version, which would make the file stale at every commit.
	fmt.Fprintf(page, ".\\\" %s\n.TH DIEWITH 1 \"\" diewith \"User Commands\"\n.nh\n.ad l\n", generatedNotice)
	page.after(".SH NAME", "diewith - end a command's whole process tree when its launcher dies")
	page.after(".SH SYNOPSIS", run.usage)
	for _, c := range leafCommands() {
		page.after(".br", c.usage)
	}

	page.after(".SH DESCRIPTION", run.about)
	page.after(".PP", "A stop begins when a watched process dies, when the command exits, or when diewith\n"+
		"is told to stop or is killed. Every descendant gets SIGTERM, then the grace period,\n"+
		"then SIGKILL. diewith exits as soon as the tree is empty.")
	page.after(".PP", "The command gets diewith's own stdin, stdout and stderr. The -- can be left out\n"+
		"unless the command has the name of a subcommand.")
	page.after(".PP", "A job that has a window, or a client outside the tree, is left running. An idle tmux\n"+
		"server or ssh master is ended, unless --spare or --spare-detached covers it.")
	page.after(".SH OPTIONS", "A DURATION is seconds, as in 2.5, or has a unit, as in 500ms.\nA SIGNAL is spelled TERM, sigterm or 15.")
	page.flags(run.allFlags())

	fmt.Fprintln(page, ".SH SUBCOMMANDS")
	for _, c := range leafCommands() {
		page.after(".SS", c.usage)
		page.text(c.about)
		page.flags(ownFlags(c, run))
	}
	page.after(`.SH "OTHER NAMES"`, "Through a link named tini, tini-static, docker-init, dumb-init or catatonit, diewith\n"+
		"takes that program's flags and stands in for it. Run the link with -h to list them.")
	manEnvironment(page, run.flags)
	manExitStatus(page)

	fmt.Fprintln(page, ".SH EXAMPLES")
	page.item("diewith mcp run -- npx -y @modelcontextprotocol/server-everything", "Run an MCP server that cannot outlive its host.")
	page.item("diewith --grace 10 --spare GradleDaemon -- ./build", "Allow ten seconds to clean up, and leave a build daemon running.")
	page.item("diewith mcp wrap", "Protect the servers in this user's MCP hosts, after showing the changes.")
	page.item("diewith sweep --dry-run", "Show the trees that have lost their diewith.")
	page.after(`.SH "SEE ALSO"`, "kill(1), ps(1), and the pages under docs/ in diewith's source.")
	return page.String()
}

// ownFlags leaves out what OPTIONS has said, for the subcommands that take a run's flags.
func ownFlags(c, run *command) flags.Set {
	return slices.DeleteFunc(slices.Clone(c.flags), func(f flag) bool {
		return strings.HasPrefix(c.usage, "diewith mcp ") && slices.ContainsFunc(run.flags, func(r flag) bool { return r.Long == f.Long && r.Help == f.Help })
	})
}

func manEnvironment(page *roff, set flags.Set) {
	page.after(".SH ENVIRONMENT", "A flag wins over its variable. A switch's variable takes 1 or 0.")
	for _, f := range set {
		if f.Listed {
			page.item(f.Variable, "--"+f.Long+"; commas separate several values")
		} else if f.Variable != "" {
			page.item(f.Variable, "--"+f.Long)
		}
	}
	page.item(ledger.DirectoryVariable, "where runs are recorded for ps and sweep\n(default: $XDG_RUNTIME_DIR/diewith, or else /tmp/diewith-UID)")
	page.item("DIEWITH_RUNS", "set by diewith for the command, to mark the runs that a process belongs to")
}

func manExitStatus(page *roff) {
	page.after(`.SH "EXIT STATUS"`, "The command's, or 128+N if signal N killed it. diewith's own are:")
	page.item(fmt.Sprint(exitSurvivors), "a process survived sweep, or doctor's self-test failed")
	page.item(fmt.Sprint(spawn.ExitUsage), "the command line is wrong")
	page.item(fmt.Sprint(result.ExitLeak), "the command succeeded but leaked processes, under --fail-on-leak")
	page.item(fmt.Sprint(result.ExitTimeout), "--timeout ran out")
	page.item(fmt.Sprint(spawn.ExitFailure), "diewith itself failed, or the launcher was already gone")
	page.item(fmt.Sprint(spawn.ExitNotExecutable), "the command is not executable")
	page.item(fmt.Sprint(spawn.ExitNotFound), "the command was not found")
}
