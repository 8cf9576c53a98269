package release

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

// WriteFormula writes a formula that installs the release's archives. GoReleaser's
// own generator of formulas is deprecated.
func (r Release) WriteFormula() error {
	type download struct{ CPU, URL, SHA256 string }
	downloads := map[string][]download{}
	for _, b := range r.Binaries {
		system, cpu := homebrewNames[b.OS], homebrewNames[b.Arch]
		if system == "" || cpu == "" {
			continue
		}
		name := r.archiveName(b.Platform)
		archive, err := os.ReadFile(filepath.Join(r.Folder, name))
		if err != nil {
			return err
		}
		url := fmt.Sprintf("%s/releases/download/v%s/%s", Repository, r.Version, name)
		downloads[system] = append(downloads[system], download{cpu, url, fmt.Sprintf("%x", sha256.Sum256(archive))})
	}
	if len(downloads) == 0 {
		return nil
	}
	var text bytes.Buffer
	fields := map[string]any{"Summary": Summary, "Repository": Repository, "Version": r.Version, "Downloads": downloads}
	if err := template.Must(template.New("formula").Parse(formula)).Execute(&text, fields); err != nil {
		return err
	}
	return r.save("homebrew/diewith.rb", text.Bytes())
}
