package config

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	programName = "diewith"
	// maxName is the most bytes that --name takes.
	maxName = 255
)

// Wrapper is the diewith that goes in front of servers.
type Wrapper struct {
	Path string
	// CommandAt returns the index of the wrapped command among diewith's
	// arguments, or -1 if they name none.
	CommandAt func(args []string) int
	// Flags, if set, returns the flags that a server is to have in place of these.
	Flags func(s *Server, present []string) []string
	// TakesOver has the entries that were wrapped by hand changed like any other.
	TakesOver bool
}

// serverRun is the subcommand that an entry is wrapped in.
func serverRun() []string { return []string{"mcp", "run"} }

func isServerRun(args []string) bool { return len(args) > 2 && slices.Equal(args[:2], serverRun()) }

func withoutServerRun(args []string) []string {
	if isServerRun(args) {
		return args[len(serverRun()):]
	}
	return args
}

// wordsFor returns the words that are to come before a server's own program.
func (w Wrapper) wordsFor(s *Server, userLevel bool) []string {
	present := s.WrapperWords()
	flags, rest := flagsFor(s), []string{"--"}
	if s.Diewith != "" {
		flags, rest = w.split(s.commandLine()[1:])
		rest = rest[:len(rest)-len(s.OwnLine())]
	}
	if w.Flags != nil {
		flags = w.Flags(s, flags)
	}
	args := slices.Concat(serverRun(), flags, rest)
	found, _ := exec.LookPath(s.Diewith)
	switch {
	// A host's PATH may differ from ours. In a project, a bare name is what suits every machine.
	case s.Diewith == "", s.State == Stale, userLevel && s.Diewith == programName:
	case onlyHostKnows(s.Diewith) && s.Outdated:
		return present
	case onlyHostKnows(s.Diewith), sameFile(found, w.Path), slices.Equal(args, present[1:]):
		return append([]string{s.Diewith}, args...)
	}
	// Another diewith may be too old for what we write.
	return append([]string{w.Path}, args...)
}

// split divides diewith's arguments into its flags and what follows, with any "--".
func (w Wrapper) split(args []string) (flags, rest []string) {
	start, end := len(args)-len(withoutServerRun(args)), w.CommandAt(args)
	if end > start && args[end-1] == "--" {
		end--
	}
	return args[start:end], args[end:]
}

// OwnPath returns an absolute path of this program. It prefers one on PATH,
// since that is the link that a package manager keeps across upgrades.
func OwnPath() (string, error) {
	executable, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find diewith's own file: %w", err)
	}
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	if called, err := filepath.Abs(os.Args[0]); err == nil {
		dirs = append(dirs, filepath.Dir(called))
	}
	for _, dir := range dirs {
		if path := filepath.Join(dir, programName); sameFile(path, executable) {
			return path, nil
		}
	}
	return executable, nil
}

// CheckPath refuses a path from which a host could not start diewith later.
func (w Wrapper) CheckPath() error {
	if !utf8.ValidString(w.Path) || hasVariable(w.Path) {
		return fmt.Errorf("a host would misread diewith's path, %s; install it at a plainer one", w.Path)
	}
	target, _ := filepath.EvalSymlinks(w.Path) // without it, the path itself still tells
	for _, cache := range []struct{ pattern, runner, install string }{
		{`/go-build\d*/`, "go run", "go install"},
		{`/_npx/`, "npx", "npm install -g diewith"},
		{`/(pnpm/dlx|dlx-\d+)/`, "pnpm dlx or yarn dlx", "npm install -g diewith"},
		{`/(\.?bunx-\d+[^/]*|\.bun/install/cache)/`, "bunx", "bun install -g diewith"},
		{`/(archive|builds|environments)-v\d+/`, "uvx", "uv tool install diewith"},
		{`/(\.cache/pipx|Caches/pipx|pipx/\.cache|pipx/[0-9a-f]{15})/`, "pipx run", "pipx install diewith"},
	} {
		if regexp.MustCompile(cache.pattern).MatchString(w.Path + "\n" + target) {
			return fmt.Errorf("%s is a temporary file of %s, and nothing that runs it would start once that is cleared; "+
				"install diewith for good, with %s or make install, and run it from there", w.Path, cache.runner, cache.install)
		}
	}
	return nil
}

// variableMarks begin $V, ${V} and {env:V}, which only the host can expand.
const variableMarks = "${"

func hasVariable(word string) bool { return strings.ContainsAny(word, variableMarks) }

// recognises reports whether a command line starts with some diewith. A longer
// name, such as diewith-1.2, counts if the flags are those that we write.
func (w Wrapper) recognises(line []string) bool {
	name := filepath.Base(line[0])
	return name == programName || line[0] == w.Path ||
		strings.HasPrefix(name, programName) && slices.ContainsFunc(line, isScopeFlag) && slices.Contains(line, "--")
}

// programAt returns the index of the server's own program in a command line,
// which is 0 if it is not wrapped, and -1 if diewith is given none.
func (w Wrapper) programAt(line []string) (at int) {
	for w.recognises(line[at:]) {
		inner := w.CommandAt(line[at+1:])
		if inner < 0 {
			return -1
		}
		at += 1 + inner
	}
	return at
}

// onlyHostKnows reports whether a program's path is relative, or has a variable.
func onlyHostKnows(program string) bool {
	return hasVariable(program) || strings.Contains(program, "/") && !filepath.IsAbs(program)
}

// missing reports whether a program is certainly not there.
func missing(program string) bool {
	if onlyHostKnows(program) {
		return false
	}
	_, err := exec.LookPath(program)
	return err != nil
}

// flagsFor returns the flags that every server gets.
//
// They also record what unwrapping must know, since hosts drop comments and reject
// unknown keys. --scope comes first only where args was there, and empty. It is one
// word, --scope=HOST, only where the command line was one string.
func flagsFor(s *Server) []string {
	name := runName(s.Name)
	nameFlag, scopeFlag := []string{"--name", name}, []string{"--scope", s.Host.Scope}
	if name == "" || name[0] == '-' || name[0] == '~' {
		// Alone, it could be dropped, taken for a flag or expanded.
		nameFlag = []string{"--name=" + name}
	}
	if s.inOneString {
		scopeFlag = []string{"--scope=" + s.Host.Scope}
	}
	if s.args != nil && len(s.args.children) == 0 {
		return append(scopeFlag, nameFlag...)
	}
	return append(nameFlag, scopeFlag...)
}

func isScopeFlag(word string) bool { return word == "--scope" || strings.HasPrefix(word, "--scope=") }

// writtenByWrap reports whether a wrapper's flags begin as those of flagsFor do, with a
// name and a host. Two diewiths in a row are never wrap's work.
func writtenByWrap(wrapper []string) bool {
	args, given := withoutServerRun(wrapper[1:]), map[string]string{}
	for range 2 {
		if len(args) < 2 {
			return false
		}
		flag, value, attached := strings.Cut(args[0], "=")
		if !attached {
			value, args = args[1], args[1:]
		}
		given[flag], args = value, args[1:]
	}
	_, hasName := given["--name"]
	return hasName && hostOf(given["--scope"]) != nil && len(args) > 0 && slices.Index(args, "--") == len(args)-1
}

// hadEmptyArgs and wasOneString read what flagsFor has recorded in a wrapped entry.
func (s *Server) hadEmptyArgs() bool { return isScopeFlag(withoutServerRun(s.commandLine()[1:])[0]) }

func (s *Server) wasOneString() bool {
	return slices.Contains(s.WrapperWords(), "--scope="+s.Host.Scope) && s.Host.splitsInto(s.OwnLine())
}

// runName makes of a key a name that diewith accepts and no host expands.
func runName(key string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || strings.ContainsRune(variableMarks+"}", r) {
			return '_'
		}
		return r
	}, key)
	return strings.ToValidUTF8(name[:min(len(name), maxName)], "")
}
