package config

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// author writes configs in every style that a format allows.
type author struct {
	*rand.Rand
	toml bool
}

func (a author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a author) gap() string {
	if a.toml {
		return a.pick("", " ", "\n  ", " # a, \"b\" ]\n\t")
	}
	return a.pick("", " ", "\n  ", "\t", " // a, \"b\" ]\n", `/* "args": [, */`)
}

func (a author) word() string {
	if a.toml && a.IntN(3) == 0 {
		return a.pick(`'C:\x'`, `'''a"b'''`, "\"\"\"\nx\"\"\"")
	}
	return a.pick(`"npx"`, `"--"`, `"--scope"`, `"${A:-b}"`, `"\u00e9\\\""`, `"é,]#//"`, `"/*"`)
}

func (a author) joined(open string, items []string, closing string) string {
	for i, item := range items {
		open += a.gap() + item + a.gap()
		if i < len(items)-1 || a.IntN(3) == 0 {
			open += ","
		}
	}
	return open + a.gap() + closing
}

func (a author) member(key, value string) string {
	if a.toml {
		return a.pick(key, `"`+key+`"`) + a.pick("=", " = ", "\t=  ") + value
	}
	return `"` + key + `"` + a.gap() + ":" + a.gap() + value
}

func (a author) settings() []string {
	settings := []string{a.member("command", a.word())}
	if count := a.IntN(5) - 1; count >= 0 {
		var args []string
		for range count {
			args = append(args, a.pick(a.word(), a.word(), `"SECRET-1"`, `""`, "8080"))
		}
		settings = append(settings, a.member("args", a.joined("[", args, "]")))
	}
	if a.IntN(2) == 0 {
		settings = append(settings, a.member("env", "{"+a.member("command", `"SECRET-2"`)+"}"), a.member("timeout", "9007199254740993"))
	}
	a.Shuffle(len(settings), func(i, j int) { settings[i], settings[j] = settings[j], settings[i] })
	return settings
}

func (a author) config() string {
	var entries, sections []string
	for i := range 1 + a.IntN(4) {
		name, settings := fmt.Sprint("s", i), a.settings()
		switch style := a.IntN(3); {
		case !a.toml || style == 0:
			entries = append(entries, a.member(name, a.joined("{", settings, "}")))
		case style == 1:
			for _, setting := range settings {
				entries = append(entries, name+a.pick(".", " . ")+setting)
			}
		default:
			sections = append(append(sections, "[mcp_servers."+name+"]"), settings...)
		}
	}
	text := a.gap() + a.joined("{", []string{a.member("mcpServers", a.joined("{", entries, "}"))}, "}") + a.gap()
	if a.toml {
		text = "[mcp_servers]"
		for _, line := range slices.Concat(entries, sections) {
			text += a.pick("\n", "\n\n  ", " # note\n") + line
		}
	}
	return a.pick("", byteOrderMark) + strings.ReplaceAll(text, "\n", a.pick("\n", "\r\n"))
}

// servers decodes a config as a host would, without this package's positions.
func (a author) servers(t *testing.T, content string) map[string]map[string]any {
	var decoded struct {
		Servers map[string]map[string]any `json:"mcpServers" toml:"mcp_servers"`
	}
	text := []byte(strings.TrimPrefix(content, byteOrderMark))
	var err error
	if a.toml {
		err = toml.Unmarshal(text, &decoded)
	} else if text, err = hujson.Standardize(text); err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil {
		t.Fatalf("%v in:\n%s", err, content)
	}
	return decoded.Servers
}

func TestRandomConfigs(t *testing.T) {
	for seed := range uint64(2000) {
		a := author{rand.New(rand.NewPCG(seed, 0)), seed%2 == 1}
		original := a.config()
		wrapped := roundTrip(t, original)
		want, scope := a.servers(t, original), anyHost
		if a.toml {
			scope = codex
		}
		for name, entry := range want {
			args, hadArgs := entry["args"].([]any)
			flags := []any{"--name", name, "--scope", scope}
			if hadArgs && len(args) == 0 {
				flags = []any{"--scope", scope, "--name", name}
			}
			entry["args"], entry["command"] = slices.Concat([]any{"mcp", "run"}, flags, []any{"--", entry["command"]}, args), "/bin/sh"
		}
		if got := a.servers(t, wrapped); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d:\n%s\n got %v\nwant %v", seed, wrapped, got, want)
		}
	}
}
