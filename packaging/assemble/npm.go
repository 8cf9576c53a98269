package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// manifest is a package.json.
type manifest map[string]any

func (p platform) npmPackage() string { return "@diewith/" + p.os + "-" + p.cpu }

// writeNPM writes a package for each binary, and the one that users install. That
// names every platform, whichever were built, and the package manager picks one.
func (r release) writeNPM() error {
	for _, b := range r.binaries {
		// Yarn would otherwise leave the binary inside a zip file.
		fields := manifest{"name": b.npmPackage(), "os": []string{b.os}, "cpu": []string{b.cpu}, "preferUnplugged": true}
		if err := r.writeTarball(fields, []file{{"bin/diewith", b.data}}); err != nil {
			return err
		}
	}
	files, err := readFiles("packaging/npm/diewith", "package.json", "README.md", "*.js", "*.d.ts", "bin/diewith")
	if err != nil {
		return err
	}
	optional := map[string]string{}
	for _, p := range platforms {
		optional[p.npmPackage()] = r.version.npm()
	}
	fields := manifest{"optionalDependencies": optional}
	if err := json.Unmarshal(files[0].data, &fields); err != nil {
		return fmt.Errorf("package.json: %w", err)
	}
	return r.writeTarball(fields, files[1:])
}

// writeTarball gives the package the layout and the file name that "npm pack" would.
func (r release) writeTarball(fields manifest, files []file) error {
	fields["version"], fields["description"], fields["license"] = r.version.npm(), summary, license
	fields["repository"] = manifest{"type": "git", "url": "git+" + repository + ".git"}
	var packageJSON, compressed bytes.Buffer
	encoder := json.NewEncoder(&packageJSON)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return err
	}
	archive, err := r.tar("package/", slices.Concat([]file{{"package.json", packageJSON.Bytes()}}, r.licenses, files)...)
	if err != nil {
		return err
	}
	compressor := gzip.NewWriter(&compressed)
	_, err = compressor.Write(archive)
	if err := errors.Join(err, compressor.Close()); err != nil {
		return err
	}
	name := strings.NewReplacer("@", "", "/", "-").Replace(fmt.Sprintf("%s-%s.tgz", fields["name"], r.version.npm()))
	return save("npm/"+name, compressed.Bytes())
}
