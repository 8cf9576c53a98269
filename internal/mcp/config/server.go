package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/diewith/diewith/internal/format/text"
)

// State is how a server stands.
type State string

// The states of a server.
const (
	Wrapped    State = "wrapped"
	NotWrapped State = "not wrapped"
	// Uncovered has diewith in front, but runs in a container that diewith cannot end.
	Uncovered State = "uncovered"
	// Stale is wrapped with a diewith that is no longer there.
	Stale State = "stale"
	// Remote is a server that the host does not start on this machine.
	Remote State = "remote"
	// Skipped is an entry that is not understood, or that wrapping would break.
	Skipped State = "skipped"
)

// Server is one entry of a config.
type Server struct {
	Host *Host
	Name string
	// Project is the directory that the entry is for, in a file that has several.
	Project string
	Line    int
	State   State
	// Reason says why it is Skipped, or else what keeps it from being fully protected.
	Reason string
	// Outdated says that it is wrapped in a plain run, and not in "mcp run".
	Outdated bool
	// HandWritten says that the diewith in front of it was not put there by wrap.
	HandWritten bool
	// HiddenFromPolicy says that a rule for its command fails to match, because it is wrapped.
	HiddenFromPolicy bool
	// Adjusts says that the entry is no server, but settings for one in another file.
	Adjusts bool
	// Clashes says that it is understood, and Skipped for what its host would do with diewith.
	Clashes bool
	// Program is the server's own program, and Diewith the one in front of it.
	// Either may be empty.
	Program, Diewith string

	entry *node
	// command is a string, or else a list that holds the arguments too. args may be nil.
	command, args *node
	// words are the whole command line, with Program at programAt.
	words     []*node
	programAt int
	// inOneString says that the words are pieces of command, which the host splits.
	inOneString bool
	policies    []policy
}

func (s *Server) commandLine() []string { return values(s.words) }

// WrapperWords returns the words before the server's own program: diewith and its flags.
func (s *Server) WrapperWords() []string { return values(s.words[:max(s.programAt, 0)]) }

// Label tells apart the entries of one name in a file with several projects.
func (s *Server) Label() string {
	if s.Project != "" {
		return s.Name + " (in " + s.Project + ")"
	}
	return s.Name
}

// OwnLine returns the server's own program and its arguments, which may be secret.
func (s *Server) OwnLine() []string { return s.commandLine()[max(s.programAt, 0):] }

// leaveAlone skips a server that works only without diewith in front of it.
func (s *Server) leaveAlone(reason string) { s.State, s.Reason, s.Clashes = Skipped, reason, true }

// understand fills in all that the entry says.
func (s *Server) understand(wrapper Wrapper) {
	remote, err := s.readEntry()
	if err == nil && !remote {
		err = s.readCommandLine(wrapper)
	}
	switch {
	case err != nil:
		s.State, s.Reason, s.Program, s.Diewith = Skipped, err.Error(), "", ""
	case remote, s.entry.get("remote").isTrue(): // Zed may start such a command on another machine
		s.State = Remote
	case s.Host.Scope == openCode && s.Program == "opencode" && !s.entry.get("environment").has("BUN_BE_BUN"):
		s.leaveAlone(`OpenCode sets BUN_BE_BUN=1 only if the command is opencode itself; add "BUN_BE_BUN": "1" to its environment`)
	case s.Diewith == "":
		s.State = NotWrapped
	case missing(s.Diewith):
		s.State = Stale
	default:
		s.State = Wrapped
	}
}

// readEntry finds command and args, unless the server is reached over the network.
func (s *Server) readEntry() (remote bool, _ error) {
	if !s.entry.is(kindTable) {
		return false, errors.New("it is not a table of settings")
	}
	settings, commandKey := s.entry, "command"
	if nested := settings.get("transport"); nested.is(kindTable) && settings.get("command") == nil { // Cline
		settings = nested
	}
	if transport := cmp.Or(settings.get("type"), settings.get("transportType")); transport.is(kindString) {
		switch strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(transport.value)) {
		case "stdio", "local":
		case "http", "sse", "streamablehttp", "ws", "remote":
			return true, nil
		default:
			return false, fmt.Errorf("its type, %.40q, is unknown", transport.value)
		}
	}
	if nested := settings.get("command"); nested.is(kindTable) { // Zed's older form
		settings, commandKey = nested, "path"
	} else if s.Host.Scope == goose {
		commandKey = "cmd"
	}
	for _, key := range []string{commandKey, "args", "type"} {
		if len(settings.all(key)) > 1 || len(s.entry.all(key)) > 1 {
			return false, fmt.Errorf("it has %q twice; remove one", key)
		}
	}
	s.command, s.args = settings.get(commandKey), settings.get("args")
	switch {
	case s.args == nil && settings.get("<<") != nil:
		return false, errors.New("it takes settings from a YAML anchor")
	case s.command != nil:
		return false, nil
	case cmp.Or(settings.get("url"), settings.get("httpUrl"), settings.get("serverUrl"), settings.get("uri")) != nil:
		return true, nil
	}
	return false, errors.New("it has no command")
}

func (s *Server) readCommandLine(wrapper Wrapper) error {
	switch {
	case s.command.is(kindList) && s.args == nil:
		s.words = s.command.children
	case !s.command.is(kindString):
		return errors.New("its command is not a string")
	case s.args == nil:
		s.words = []*node{s.command}
	case s.args.is(kindList):
		s.words = append([]*node{s.command}, s.args.children...)
	default:
		return errors.New("its args is not a list")
	}
	if len(s.words) == 0 {
		return errors.New("its command is empty")
	}
	if slices.ContainsFunc(s.words, func(word *node) bool { return !word.is(kindString) && !word.is(kindScalar) }) {
		return errors.New("one of its arguments is not a string")
	}
	s.programAt = wrapper.programAt(s.commandLine())
	if s.programAt < 0 {
		return errors.New("it runs diewith, but no command follows diewith's flags")
	}
	program := s.words[s.programAt]
	s.Program = program.value
	if s.Program == "" || !program.is(kindString) {
		return errors.New("its command is empty or not a string")
	}
	if s.programAt > 0 {
		s.Diewith, s.Outdated = s.words[0].value, !isServerRun(s.commandLine()[1:])
		s.HandWritten = !writtenByWrap(s.WrapperWords())
		return nil
	}
	if pieces := strings.Split(s.Program, " "); len(s.words) == 1 && s.command.is(kindString) && s.Host.splitsInto(pieces) {
		s.Program, s.words, s.inOneString = pieces[0], nil, true
		for _, piece := range pieces {
			s.words = append(s.words, &node{kind: kindString, value: piece})
		}
	}
	return s.checkWrappable()
}

// splitsInto reports whether the host would certainly make these words of a command
// that has them with a space between each. How it reads quotes and variables is not
// known, nor whether it first tries the whole as a path.
func (h *Host) splitsInto(words []string) bool {
	program, whole := words[0], strings.Join(words, " ")
	isProgram := !strings.ContainsAny(program, "/=") || filepath.IsAbs(program) && !missing(program)
	return h.spaces == spacesSplit && len(words) > 1 && isProgram && text.ShellLine(words) == whole && !h.takesAsPath(whole)
}

// takesAsPath reports whether a command with spaces is, to the host, the path of one program.
func (h *Host) takesAsPath(command string) bool {
	if filepath.IsAbs(command) && !hasVariable(command) && !missing(command) {
		return true
	}
	first, _, _ := strings.Cut(command, " ")
	return h.spaces == spacesKept && strings.Contains(command, "/") && (onlyHostKnows(first) || missing(first))
}

// checkWrappable refuses an entry that may work as it is, and would not behind diewith.
func (s *Server) checkWrappable() error {
	switch {
	case strings.ContainsAny(s.Program, blanks) && !s.Host.takesAsPath(s.Program):
		return errors.New("its command has a space, and how its host reads that is not certain; move the arguments to args, or give a full path")
	case strings.ContainsAny(s.Program, s.Host.expandsInCommand):
		return fmt.Errorf("%s expands ~ or a variable in a command, but not in an argument; give the full path", s.Host.Name)
	case s.entry.get("sandboxEnabled").isTrue():
		return errors.New("the host's sandbox would confine diewith too")
	}
	return nil
}
