package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// testWrapper has a path that exists, and knows only the form with "--".
// test/mcpconfig has the real flags.
func testWrapper() Wrapper { return Wrapper{TakesOver: true, Path: "/bin/sh", CommandAt: afterDashes} }

func everyServer(*Server) bool { return true }

func mustLoad(t testing.TB, content string) *Config {
	t.Helper()
	c, err := load(Location{Path: "file"}, []byte(content), testWrapper())
	if err != nil {
		t.Fatalf("%v in:\n%s", err, content)
	}
	return c
}

func sample(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// asSaved gives the forms in which editors save one text.
func asSaved(content string) map[string]string {
	crlf := strings.ReplaceAll(content, "\n", "\r\n")
	return map[string]string{
		"clean": content, "CRLF": crlf, "BOM": byteOrderMark + content, "BOM and CRLF": byteOrderMark + crlf,
		"no last line break": strings.TrimSuffix(content, "\n"),
	}
}

func summary(c *Config) string {
	var rows []string
	for _, s := range c.Servers {
		rows = append(rows, fmt.Sprintf("%d %s %s%s: %s", s.Line, s.Host.Scope, s.Name, s.Project, s.State))
	}
	return strings.Join(rows, "; ")
}

func TestServersAreFoundByContent(t *testing.T) {
	for name, want := range map[string]string{
		"claude-code.json": "7 claude-code db/home/me/café: not wrapped; 17 claude-code github: not wrapped; 25 claude-code docs: remote",
		"vscode.json":      "6 vscode fetch: not wrapped; 13 vscode local: not wrapped; 16 vscode boxed: skipped",
		"zed.json":         "5 zed new: not wrapped; 6 zed old: not wrapped; 7 zed extension: skipped; 8 zed far: remote",
		"opencode.json":    "4 opencode one: not wrapped; 6 opencode two: not wrapped; 7 opencode web: remote",
		"minified.json":    "1 mcp a: not wrapped; 1 mcp b: not wrapped; 1 mcp c: remote; 1 mcp d: not wrapped",
		"codex.toml": "9 codex inline: not wrapped; 10 codex dotted: not wrapped; 13 codex with space: not wrapped; " +
			"23 codex web: remote; 29 codex last: not wrapped",
		"goose.yaml":  "5 goose github: not wrapped; 13 goose web: remote",
		"hermes.yaml": "2 hermes time: not wrapped; 7 hermes mine: skipped",
	} {
		for form, content := range asSaved(sample(t, name)) {
			if got := summary(mustLoad(t, content)); got != want {
				t.Errorf("%s, %s:\n got %s\nwant %s", name, form, got, want)
			}
		}
	}
}

func TestSettingsAmongServers(t *testing.T) {
	for content, want := range map[string]string{
		`{"mcp": {"allowed": ["a"]}, "mcpServers": {"a": {"command": "a"}}}`:                          "1 mcp a: not wrapped",
		`{"mcp": {"servers": {"type": "local", "command": ["a"], "environment": {}}}}`:                "1 opencode servers: not wrapped",
		`{"mcp": {"servers": {"command": {"type": "local", "command": ["a"]}}}}`:                      "1 opencode command: not wrapped",
		`{"mcp": {"inputs": [], "servers": {"a": {"command": "a"}}}}`:                                 "1 vscode a: not wrapped",
		`{"settings": {"mcp": {"servers": {"a": {"command": "a"}}}}}`:                                 "1 vscode a: not wrapped",
		`{"mcpServers": {"a": {"command": "a"}, "a": {"url": "u"}}, "mcpServers": {"b": {"url": 1}}}`: "1 mcp a: not wrapped; 1 mcp a: remote; 1 mcp b: remote",
	} {
		if got := summary(mustLoad(t, content)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", content, got, want)
		}
	}
}

func TestEntries(t *testing.T) {
	spaced := filepath.Join(t.TempDir(), "my server")
	if err := os.WriteFile(spaced, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", t.TempDir())
	for entry, want := range map[string]string{
		`{"command": "` + spaced + `"}`:                                      "not wrapped",
		`{"command": "~/a"}`:                                                 "not wrapped",
		`{"command": "diewith-server", "args": ["--", "a"]}`:                 "not wrapped",
		`{"command": "a", "type": "streamable-http"}`:                        "remote",
		`{"httpUrl": "u"}`:                                                   "remote",
		`{"serverUrl": "u"}`:                                                 "remote",
		`{"command": "/bin/sh", "args": ["--", "a"]}`:                        "wrapped",
		`{"command": "${HOME}/diewith", "args": ["--", "a"]}`:                "wrapped",
		`{"command": "bin/diewith", "args": ["--", "a"]}`:                    "wrapped",
		`{"command": "diewith", "args": ["--", "a"]}`:                        "stale",
		`{"command": "/gone/diewith", "args": ["--", "a"]}`:                  "stale",
		`{"command": "/gone/diewith-1", "args": ["--scope", "", "--", "a"]}`: "stale",
		`{"command": "diewith", "args": ["--"]}`:                             "skipped: it runs diewith, but no command",
		`"npx"`:                                                              "skipped: it is not a table",
		`{}`:                                                                 "skipped: it has no command",
		`{"command": ""}`:                                                    "skipped: its command is empty",
		`{"command": []}`:                                                    "skipped: its command is empty",
		`{"command": 7}`:                                                     "skipped: its command is not a string",
		`{"command": "a", "args": null}`:                                     "skipped: its args is not a list",
		`{"command": "a", "args": "-y b"}`:                                   "skipped: its args is not a list",
		`{"command": "a", "args": [["b"]]}`:                                  "skipped: one of its arguments",
		`{"command": "a", "command": "b"}`:                                   `skipped: it has "command" twice`,
		`{"command": "a", "args": [], "\u0061rgs": []}`:                      `skipped: it has "args" twice`,
		`{"command": "a", "type": "pigeon"}`:                                 `skipped: its type, "pigeon"`,
		`{"command": "npx -y server"}`:                                       "skipped: its command has a space",
		`{"command": "/usr/bin/env KEY=SECRET a"}`:                           "skipped: its command has a space",
	} {
		s := mustLoad(t, `{"mcpServers": {"s": `+entry+`}}`).Servers[0]
		if got := string(s.State) + ": " + s.Reason; !strings.HasPrefix(got, want) || strings.Contains(s.Program, "SECRET") {
			t.Errorf("%s is %q, running %q; want %q", entry, got, s.Program, want)
		}
	}
}

func TestBrokenFiles(t *testing.T) {
	deep := func(open, closing string) string {
		return strings.Repeat(open, maxDepth) + "1" + strings.Repeat(closing, maxDepth)
	}
	for content, want := range map[string]string{
		"{\n\"a\": 1\n\"b\": 2}":                              "file:3: not valid JSON: invalid character",
		"{\n\"a\": SECRET}":                                   "file:2: not valid JSON: a string, number or keyword is malformed",
		"{\n\n\"a\": \"SECRET\\q\"}":                          "file:3: not valid JSON: a string, number or keyword is malformed",
		"{\"mcpServers\": {\n\"a\": {}\n\n":                   "file:2: the file ends before",
		"{} /* SECRET":                                        "file:1: the file ends before",
		`"mcpServers": {}`:                                    "file:1: not valid JSON",
		"{}\n{}":                                              "file:2: not valid JSON: invalid character",
		"\xff\xfe{\x00}\x00":                                  "file:1: it has a NUL byte",
		"mcp_servers = 1\nb = SECRET":                         "file:2: not valid TOML",
		"mcp_servers = 1\nb = 1.5e999999":                     "file:2: not valid TOML",
		"mcp_servers = 1\n\nmcp_servers = 2":                  "file:3: not valid TOML",
		"[mcp_servers.a]\n[mcp_servers.a]":                    "file:2: not valid TOML",
		"extensions:\n  a: [SECRET\n  b: }":                   "not valid YAML",
		`{"name": "a package"}`:                               "file: it has no table of MCP servers",
		"":                                                    "file: it has no table of MCP servers",
		"{\n\"a\":" + deep("[", "]") + "}":                    "file:2: " + tooDeep,
		`{"a":` + strings.Repeat("[", 5<<20):                  "file:1: " + tooDeep,
		"\nmcp_servers = " + deep("[", "]"):                   "file:2: " + tooDeep,
		"mcp_servers = " + deep("{a=", "}"):                   "file:1: " + tooDeep,
		"[mcp_servers." + deep("a.", "") + "]":                "file:1: " + tooDeep,
		"mcp_servers." + deep("a.", "") + " = 1":              "file:1: " + tooDeep,
		"extensions: " + deep("[", "]"):                       "file:1: " + tooDeep,
		"extensions:\n " + deep("- ", ""):                     "file:2: " + tooDeep,
		"extensions: " + strings.Repeat("a", 1<<20):           "over 1 MB",
		`{"mcpServers":[` + strings.Repeat("0,", 21e5) + "]}": "over 2 million projects and settings",
	} {
		_, err := load(Location{Path: "file"}, []byte(content), testWrapper())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") || strings.Contains(err.Error(), "e999") {
			t.Errorf("%.60q gives %v, want %q", content, err, want)
		}
	}
}

func TestOnlyRealNestingCounts(t *testing.T) {
	brackets := strings.Repeat("[", 2*maxDepth)
	atLimit := strings.Repeat("[", maxDepth-1) + strings.Repeat("]", maxDepth-1)
	mustLoad(t, `{"mcpServers": {}, "a": "\"`+brackets+`", /*`+brackets+`*/ //`+brackets+"\n"+`"b": `+atLimit+"}")
	mustLoad(t, "a = "+atLimit+"\n[mcp_servers] #"+brackets)
}

func TestHostsOwnFileMayBeEmpty(t *testing.T) {
	for scope, content := range map[string]string{vsCode: "", zed: "// nothing yet", codex: "# nothing yet", goose: "GOOSE_MODEL: m\n", hermes: ""} {
		c, err := load(Location{Path: "file", UserLevel: true, host: hostOf(scope)}, []byte(content), testWrapper())
		if err != nil || len(c.Servers) != 0 {
			t.Errorf("%s with %q: %v", scope, content, err)
		}
	}
}
