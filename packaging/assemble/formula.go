package main

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"text/template"
)

//go:embed formula.rb.tmpl
var formula string

// homebrewNames has the systems and processors that Homebrew runs on.
var homebrewNames = map[string]string{"darwin": "macos", "linux": "linux", "amd64": "intel", "arm64": "arm"}

// writeFormula writes a formula that installs the release's archives. GoReleaser's
// own generator of formulas is deprecated.
func (r release) writeFormula() error {
	type download struct{ CPU, URL, SHA256 string }
	downloads := map[string][]download{}
	for _, b := range r.binaries {
		system, cpu := homebrewNames[b.os], homebrewNames[b.arch]
		if system == "" || cpu == "" {
			continue
		}
		name := fmt.Sprintf("diewith_%s_%s_%s.tar.gz", r.version, b.os, b.arch)
		archive, err := os.ReadFile(filepath.Join(output, name))
		if err != nil {
			return err
		}
		url := fmt.Sprintf("%s/releases/download/v%s/%s", repository, r.version, name)
		downloads[system] = append(downloads[system], download{cpu, url, fmt.Sprintf("%x", sha256.Sum256(archive))})
	}
	if len(downloads) == 0 {
		return nil
	}
	var text bytes.Buffer
	fields := map[string]any{"Summary": summary, "Repository": repository, "Version": r.version, "Downloads": downloads}
	if err := template.Must(template.New("formula").Parse(formula)).Execute(&text, fields); err != nil {
		return err
	}
	return save("homebrew/diewith.rb", text.Bytes())
}
