//go:build linux || darwin || freebsd || openbsd || netbsd

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/diewith/diewith/internal/format/display"
	"github.com/diewith/diewith/internal/format/flags"
	"github.com/diewith/diewith/internal/survey/ending"
	"github.com/diewith/diewith/internal/survey/orphans"
	"github.com/diewith/diewith/internal/sys/spawn"
)

// exitNotEnded says that something which was asked for is still running, or
// was not found.
const exitNotEnded = 1

type orphansOptions struct {
	request          orphans.Request
	asJSON, end, yes bool
	ending           ending.Options
}

func orphansCommand() *command {
	o := &orphansOptions{}
	c := &command{
		usage: "diewith orphans [flags] [PID...]",
		about: "List this user's leftovers: process trees whose parent has died, whoever started them.\n" +
			"An abandoned one was adopted, and nobody holds the other ends of its stdin and stdout.\n" +
			"A suspect has lost one stream, its terminal or its directory, or was started by an agent.\n" +
			"Against a detached one there is no evidence. Nothing is signalled without --end.",
		flags: flags.Set{
			flags.Switch("end", "end the abandoned trees, or those chosen by --port or PID; asks first", &o.end),
			flags.Switch("yes", "with --end, do not ask", &o.yes),
			flags.Switch("all", "also list the detached, such as daemons and nohup jobs", &o.request.All),
			{Long: "port", Value: "N", Set: flags.Onto(&o.request.Ports, parsePort), Help: "say who holds this TCP or UDP port (repeatable)"},
			graceFlag(&o.ending),
			flags.Switch("json", "print JSON", &o.asJSON),
		},
	}
	c.run = c.withOperands(func(words []string) (int, error) {
		for _, word := range words {
			pid, err := flags.PID(word)
			if err != nil {
				return 0, usagef("%w; diewith orphans does not choose by name, and lists the PIDs when given none", err)
			}
			o.request.PIDs = append(o.request.PIDs, pid)
		}
		if o.yes && !o.end {
			return 0, usagef("--yes answers the question that --end asks; add --end")
		}
		return o.run()
	})
	return c
}

func parsePort(value string) (int, error) { return flags.Number(value, "a port", 1, math.MaxUint16) }

func (o *orphansOptions) run() (int, error) {
	survey, err := orphans.Take(o.request)
	if err != nil {
		return spawn.ExitFailure, err
	}
	list := newOrphanList(survey, o.request)
	list.warn()
	if !o.end || len(survey.Chosen()) == 0 {
		return o.finish(list, o.show(list))
	}
	asks := !o.yes && terminalWidth(os.Stdin) > 0
	if !o.yes && !asks {
		return 0, errors.Join(o.show(list), usagef("nothing was ended, because there is no terminal to ask on; add --yes"))
	}
	// The list goes where the question does, even if stdout is redirected.
	if asks {
		err = list.printTable(os.Stderr, false)
	} else if !o.asJSON {
		err = list.printTable(os.Stdout, false)
	}
	if err != nil {
		return spawn.ExitFailure, err
	}
	if asks {
		if !confirm(fmt.Sprintf("End %s?", total(list.chosen()))) {
			return exitNotEnded, errors.Join(o.showJSON(list), errors.New("nothing was ended"))
		}
		// The answer may have taken minutes, in which a client could connect.
		agreed := survey
		if survey, err = orphans.Take(o.request); err != nil {
			return spawn.ExitFailure, err
		}
		survey.Narrow(agreed)
		list = newOrphanList(survey, o.request)
		if changed := len(agreed.Chosen()) - len(survey.Chosen()); changed > 0 {
			complain(0, fmt.Errorf("leaving out %s that exited or came into use meanwhile", display.Count(changed, "tree")))
		}
	}
	steps, err := ending.End(context.Background(), o.ending, survey.Targets(survey.Chosen()...)...)
	list.record(steps)
	if !o.asJSON {
		list.printOutcomes(steps)
	}
	return o.finish(list, errors.Join(err, o.showJSON(list)))
}

func (o *orphansOptions) show(list *orphanList) error {
	if o.asJSON {
		return printJSON(list.rows)
	}
	return list.printTable(os.Stdout, true)
}

func (o *orphansOptions) showJSON(list *orphanList) error {
	if !o.asJSON {
		return nil
	}
	return printJSON(list.rows)
}

// finish gives the exit status, and names what was asked for and not done.
func (o *orphansOptions) finish(list *orphanList, failure error) (code int, _ error) {
	var unmet []error
	for _, pid := range list.survey.Missing {
		unmet = append(unmet, fmt.Errorf("no process has the PID %d", pid))
	}
	for _, row := range list.rows {
		if len(row.Left) > 0 {
			code = exitSurvivors
		}
		if o.end && o.request.Any() && !row.tree.Chosen {
			unmet = append(unmet, fmt.Errorf("process %d was not ended: %s", row.PID, row.refusal()))
		}
	}
	for _, port := range list.survey.Unmatched {
		if o.end && len(port.Users) > 0 {
			code = exitNotEnded
		}
	}
	if failure != nil {
		code = spawn.ExitFailure
	} else if len(unmet) > 0 {
		code = exitNotEnded
	}
	return code, errors.Join(append(unmet, failure)...)
}

func confirm(question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	reply, err := bufio.NewReader(os.Stdin).ReadString('\n')
	if err != nil {
		fmt.Fprintln(os.Stderr)
		return false
	}
	reply = strings.ToLower(strings.TrimSpace(reply))
	return reply == "y" || reply == "yes"
}
