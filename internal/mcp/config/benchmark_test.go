package config

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkWrap50MB reads, wraps, checks and saves a config of the kind that
// grows large: Claude Code's, with its history of prompts for each project.
func BenchmarkWrap50MB(b *testing.B) {
	content := []byte(`{"projects": {`)
	history := bytes.Repeat([]byte(`      {"display": "make the \"flaky\" test pass, and say why it failed", "pastedContents": {}},`+"\n"), 1000)
	for project := 0; len(content) < 50<<20; project++ {
		content = fmt.Appendf(content, `"/src/%d": {"history": [%s], "mcpServers": {"db": {"command": "npx", "args": ["db"]}}},`, project, history)
	}
	content = append(content, "}}"...)
	location := Location{Path: filepath.Join(b.TempDir(), "claude.json")}
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	b.SetBytes(int64(len(content)))
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		check(os.WriteFile(location.Path, content, 0o600))
		b.StartTimer()
		config, err := Read(location, testWrapper())
		check(err)
		change, err := config.Wrap(everyServer)
		check(err)
		if len(change.Edits) == 0 {
			b.Fatal("nothing was wrapped")
		}
		check(change.Save())
	}
}
