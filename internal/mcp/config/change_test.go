package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

type planner func(*Config, func(*Server) bool) (*Change, error)

// applied returns the content after a plan, and the lines shown for it.
func applied(t testing.TB, plan planner, content string) (result string, shown []string) {
	t.Helper()
	change, err := plan(mustLoad(t, content), everyServer)
	if err != nil {
		t.Fatalf("%v in:\n%s", err, content)
	}
	for _, edit := range change.Edits {
		shown = slices.Concat(shown, edit.Old, edit.New)
	}
	if change.result == nil {
		return content, shown
	}
	return string(change.result), shown
}

// roundTrip checks what holds for any file with nothing wrapped, and returns it wrapped.
func roundTrip(t testing.TB, original string) string {
	t.Helper()
	wrapped, shownWrapping := applied(t, (*Config).Wrap, original)
	if again, shown := applied(t, (*Config).Wrap, wrapped); again != wrapped || shown != nil {
		t.Fatalf("wrapping twice gives\n%s\nfor\n%s", again, wrapped)
	}
	restored, shownUnwrapping := applied(t, (*Config).Unwrap, wrapped)
	if restored != original {
		t.Fatalf("unwrapping\n%s\ngives\n%s\nand not\n%s", wrapped, restored, original)
	}
	if shown := fmt.Sprint(shownWrapping, shownUnwrapping); strings.Contains(shown, "SECRET-") {
		t.Fatalf("a secret is shown: %s", shown)
	}
	return wrapped
}

func TestSamplesAsEditorsSaveThem(t *testing.T) {
	for _, name := range []string{"claude-code.json", "vscode.json", "zed.json", "opencode.json", "minified.json", "codex.toml"} {
		original := sample(t, name)
		clean := roundTrip(t, original)
		if strings.Contains(summary(mustLoad(t, clean)), string(NotWrapped)) {
			t.Errorf("%s is not all wrapped:\n%s", name, clean)
		}
		for form, content := range asSaved(original) {
			if got, want := roundTrip(t, content), asSaved(clean)[form]; got != want {
				t.Errorf("%s, %s:\n got %q\nwant %q", name, form, got, want)
			}
		}
	}
}

func inJSON(entry string) string { return `{"mcpServers": {"s": ` + entry + `}}` }

// The files in testdata/released are the samples as the first releases wrapped them.
func TestReleasedFormIsUpgradedOrRestored(t *testing.T) {
	for _, name := range []string{"claude-code.json", "vscode.json", "zed.json", "opencode.json", "minified.json", "codex.toml"} {
		originals := asSaved(sample(t, name))
		for form, released := range asSaved(sample(t, "released/"+name)) {
			if restored, _ := applied(t, (*Config).Unwrap, released); restored != originals[form] {
				t.Errorf("%s, %s: unwrap gives\n%s", name, form, restored)
			}
			if upgraded, _ := applied(t, (*Config).Wrap, released); upgraded != roundTrip(t, originals[form]) {
				t.Errorf("%s, %s: wrap gives\n%s", name, form, upgraded)
			}
		}
	}
}

func TestUpgradeKeepsFlagsAsTheyAreSpelled(t *testing.T) {
	for _, c := range [][2]string{
		{`"/bin/sh", "args": ["--grace", 5 /*x*/, "--", "a"]`, `"/bin/sh", "args": ["mcp", "run", "--grace", 5 /*x*/, "--", "a"]`},
		{`"/bin/sh", "args": ["--name", "run", "--", "mcp"]`, `"/bin/sh", "args": ["mcp", "run", "--name", "run", "--", "mcp"]`},
		// Its version cannot be known, and an old one has no mcp run.
		{`"${HOME}/diewith", "args": ["--", "a"]`, `"${HOME}/diewith", "args": ["--", "a"]`},
	} {
		if got, _ := applied(t, (*Config).Wrap, inJSON(`{"command": `+c[0]+"}")); got != inJSON(`{"command": `+c[1]+"}") {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestWrapFollowsTheLayout(t *testing.T) {
	expand := strings.NewReplacer("SH", `"/bin/sh"`, "FLAGS", `"mcp", "run", "--name", "s", "--scope", "mcp", "--"`,
		"CODEX", `"mcp", "run", "--name", "s", "--scope", "codex", "--"`).Replace
	for _, c := range [][2]string{
		{inJSON(`{"command": "\u0061", "args": ["b"]}`), inJSON(`{"command": SH, "args": [FLAGS, "\u0061", "b"]}`)},
		{inJSON(`{"command": "a"}`), inJSON(`{"command": SH, "args": [FLAGS, "a"]}`)},
		{inJSON(`{"command":"a"}`), inJSON(`{"command":SH,"args":["mcp","run","--name","s","--scope","mcp","--","a"]}`)},
		{inJSON(`{"command": "a", "args": [ ]}`), inJSON(`{"command": SH, "args": ["mcp", "run", "--scope", "mcp", "--name", "s", "--", "a" ]}`)},
		{inJSON("{\n\t\"command\": \"a\",\n}"), inJSON("{\n\t\"command\": SH,\n\t\"args\": [FLAGS, \"a\"],\n}")},
		{
			inJSON("{\"command\": \"a\", \"args\": [\n  \"b\"\n]}"),
			inJSON("{\"command\": SH, \"args\": [\n  \"mcp\",\n  \"run\",\n  \"--name\",\n  \"s\",\n  \"--scope\",\n  \"mcp\",\n  \"--\",\n  \"a\",\n  \"b\"\n]}"),
		},
		{inJSON(`{"command": ["a"]}`), inJSON(`{"command": [SH, FLAGS, "a"]}`)},
		{"[mcp_servers.s]\n  command = 'a'\n", "[mcp_servers.s]\n  command = SH\n  args = [CODEX, 'a']\n"},
		{`mcp_servers."s".command = "a"`, `mcp_servers."s".command = SH` + "\n" + `mcp_servers."s".args = [CODEX, "a"]`},
		{`mcp_servers = { s.command = "a" }`, `mcp_servers = { s.command = SH, s.args = [CODEX, "a"] }`},
	} {
		if got, want := roundTrip(t, c[0]), expand(c[1]); got != want {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, want)
		}
	}
}

func TestUnwrapWorksFromThePresentText(t *testing.T) {
	for _, c := range [][2]string{
		{inJSON(`{"command": "diewith", "args": ["--grace", 5, "--", "a", "b"]}`), inJSON(`{"command": "a", "args": ["b"]}`)},
		{inJSON(`{"command": "diewith", "args": ["--", "/x/diewith", "--", "a", "--", "b"]}`), inJSON(`{"command": "a", "args": ["--", "b"]}`)},
		{inJSON(`{"command": "diewith", "args": ["--", "a",]}`), inJSON(`{"command": "a"}`)},
		{inJSON(`{"args": ["--", "a",], "command": "diewith"}`), inJSON(`{"args": [], "command": "a"}`)},
		{inJSON(`{"command": "diewith", /*x*/ "args": ["--", "a"]}`), inJSON(`{"command": "a", /*x*/ "args": []}`)},
		{inJSON(`{"command": "diewith", "args": /*x*/ ["--", "a"]}`), inJSON(`{"command": "a", "args": /*x*/ []}`)},
		{inJSON(`{"command": "diewith", "args": ["--" /*x,*/, /*y*/ "a"]}`), inJSON(`{"command": "a", "args": [ /*x,*//*y*/ ]}`)},
		{inJSON("{\"command\": \"diewith\", \"args\": [\n \"--scope\",\n \"x\",\n \"--\",\n \"a\"\n]}"), inJSON(`{"command": "a", "args": []}`)},
		{inJSON(`{"command": "/far/diewith", "remote": true, "args": ["--", "a", "b"]}`), inJSON(`{"command": "a", "remote": true, "args": ["b"]}`)},
		{
			"[mcp_servers.s]\ncommand = 'diewith'\nargs = [\n '--' # x,\n , 'a', # y\n 'b',\n]",
			"[mcp_servers.s]\ncommand = 'a'\nargs = [\n  # x,\n # y\n 'b',\n]",
		},
	} {
		if got, _ := applied(t, (*Config).Unwrap, c[0]); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestStalePathIsRepairedAndNothingElse(t *testing.T) {
	for _, entry := range []string{`{"command": "/gone/diewith", "args": ["mcp", "run", "-v", "--", "a"]}`, `{"command": ["/gone/diewith", "mcp", "run", "--", "a"]}`} {
		got, _ := applied(t, (*Config).Wrap, inJSON(entry))
		if want := inJSON(strings.Replace(entry, "/gone/diewith", "/bin/sh", 1)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLinesToPaste(t *testing.T) {
	for _, c := range []struct {
		plan          planner
		content, want string
	}{
		{(*Config).Wrap, sample(t, "goose.yaml"), `cmd: "/bin/sh"|args: ["mcp", "run", "--name", "github", "--scope", "goose", "--", "npx", "-y", "@scope/server", 8080]`},
		{(*Config).Wrap, sample(t, "hermes.yaml"), `command: "/bin/sh"|args: ["mcp", "run", "--name", "time", "--scope", "hermes", "--", "uvx", "mcp-server-time"]`},
		{(*Config).Wrap, "mcp_servers:\n a: &a {command: /gone/diewith, args: [--, a]}\n b: {<<: *a, command: b}\n c: *a", `command: "/bin/sh"|args: ["mcp", "run", "--", "a"]`},
		{(*Config).Unwrap, "mcp_servers:\n a: {command: diewith, args: [--, a, 'it''s']}", `command: "a"|args: ["it's"]`},
	} {
		if result, shown := applied(t, c.plan, c.content); result != c.content || strings.Join(shown, "|") != c.want {
			t.Errorf("%s\n got %q\nwant %s", c.content, shown, c.want)
		}
	}
}

func TestWrongResultIsRefused(t *testing.T) {
	c := mustLoad(t, `{"mcpServers": {"s": {"command": "a", "env": {"K": "v"}}}, "n": [1]}`)
	for _, damage := range [][2]string{{`"v"`, `"w"`}, {`"K"`, `"L"`}, {`[1]`, `[2]`}, {`, "n": [1]`, ``}, {`"a"`, `"a`}, {`"a"`, `"b"`}} {
		splices := newSplicer(c.doc)
		at := strings.Index(string(splices.text), damage[0])
		splices.replace(at, at+len(damage[0]), damage[1])
		change := &Change{Config: c, Edits: []Edit{{Server: c.Servers[0]}}}
		if change.takeResult(splices) == nil {
			t.Errorf("changing %s to %s went unnoticed", damage[0], damage[1])
		}
	}
}

func FuzzEdit(f *testing.F) {
	for _, name := range []string{"claude-code.json", "vscode.json", "zed.json", "opencode.json", "minified.json", "codex.toml", "goose.yaml"} {
		f.Add(strings.ReplaceAll(sample(f, name), "SECRET-", ""))
	}
	f.Add(inJSON(`{"command": "diewith", "args": ["--" /*x*/, "a",]}`))
	f.Add("[mcp_servers.s]\ncommand = 'diewith'\nargs = ['--', # x\n 'a']")
	f.Fuzz(func(t *testing.T, content string) {
		c, err := load(Location{Path: "file"}, []byte(content), testWrapper())
		if err != nil {
			return
		}
		applied(t, (*Config).Wrap, content)
		applied(t, (*Config).Unwrap, content)
		if !c.PasteOnly() && !strings.Contains(content, "SECRET-") && !slices.ContainsFunc(c.Servers, func(s *Server) bool { return s.Diewith != "" }) {
			roundTrip(t, content)
		}
	})
}
