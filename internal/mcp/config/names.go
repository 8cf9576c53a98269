package config

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Names tells which entry of a host's config a running server was started from.
// Its zero value is ready, and reads each file once, when it is first needed.
type Names struct {
	// entries has the servers of each project's directory, and the user's own under "".
	entries map[string][]*Server
}

// Of returns the entry's key for a process with these arguments, wrapped or not.
// project is the directory that the process's host works in, or "" if that is not
// known. The result is "" if no entry fits, or if entries with different keys do.
func (n *Names) Of(argv []string, project string) string {
	running, name := comparableWords(argv), ""
	for _, s := range slices.Concat(n.serversIn(project), n.serversIn("")) {
		if !endsWithCommand(running, comparableWords(s.OwnLine())) {
			continue
		}
		if name != "" && name != s.Name {
			return ""
		}
		name = s.Name
	}
	return name
}

func (n *Names) serversIn(project string) []*Server {
	if servers, read := n.entries[project]; read {
		return servers
	}
	var locations []Location
	if project != "" {
		locations = projectConfigs(project)
	} else if home, err := os.UserHomeDir(); err == nil {
		plugins, _ := pluginConfigs(home) // a name is only a label, so a broken file is passed over
		locations = append(userConfigs(home, runtime.GOOS), plugins...)
	}
	var servers []*Server
	for _, c := range readAlso(nil, locations, Wrapper{CommandAt: afterDashes}) {
		for _, s := range c.Servers {
			if s.Program != "" {
				servers = append(servers, s)
			}
		}
	}
	if n.entries == nil {
		n.entries = map[string][]*Server{}
	}
	n.entries[project] = servers
	return servers
}

// afterDashes returns the index of the word after the first "--", or -1.
func afterDashes(args []string) int {
	if at := slices.Index(args, "--"); at >= 0 && at+1 < len(args) {
		return at + 1
	}
	return -1
}

// comparableWords undoes what a launcher does to its own command line. npx sets its
// title to the one string "npm exec PACKAGE ARG...", without its own flags.
func comparableWords(line []string) []string {
	words := strings.Fields(strings.Join(line, " "))
	if len(words) > 2 && words[0] == "npm" && words[1] == "exec" {
		words = append([]string{"npx"}, words[2:]...)
	}
	if at := slices.IndexFunc(words, func(word string) bool { return filepath.Base(word) == "npx" }); at >= 0 {
		for at+1 < len(words) && strings.HasPrefix(words[at+1], "-") {
			words = slices.Delete(words, at+1, at+2)
		}
	}
	return words
}

// endsWithCommand allows any words before the command, such as a script's
// interpreter or diewith. A word that the host expands stands for any word.
func endsWithCommand(running, command []string) bool {
	if len(command) == 0 || len(running) < len(command) {
		return false
	}
	running = running[len(running)-len(command):]
	return filepath.Base(running[0]) == filepath.Base(command[0]) &&
		slices.EqualFunc(running[1:], command[1:], func(got, written string) bool {
			return got == written || hasVariable(written) || strings.HasPrefix(written, "~")
		})
}
