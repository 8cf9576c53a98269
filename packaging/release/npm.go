package release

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

func (p Platform) npmPackage() string { return "@diewith/" + p.OS + "-" + p.cpu }

// WriteNPM writes a package for each binary, and the one that users install. The latter names the
// others as optional dependencies, of which the package manager picks one. It names no platform
// that the release lacks, because Yarn fails on every system if one of them is not published.
func (r Release) WriteNPM() error {
	optional := map[string]string{}
	for _, b := range r.Binaries {
		optional[b.npmPackage()] = r.Version.npm()
		fields := manifest{"name": b.npmPackage(), "os": []string{b.OS}, "cpu": []string{b.cpu}}
		if err := r.writeTarball(fields, []File{{"bin/diewith", b.Data}}); err != nil {
			return err
		}
	}
	files, err := ReadFiles("npm/diewith", "package.json", "README.md", "*.js", "*.d.ts", "bin/diewith.bin")
	if err != nil {
		return err
	}
	fields := manifest{"optionalDependencies": optional}
	if err := json.Unmarshal(files[0].Data, &fields); err != nil {
		return fmt.Errorf("package.json: %w", err)
	}
	return r.writeTarball(fields, files[1:])
}

// writeTarball gives the package the layout and the file name that "npm pack" would.
func (r Release) writeTarball(fields manifest, files []File) error {
	fields["version"], fields["description"], fields["license"] = r.Version.npm(), Summary, License
	fields["repository"] = manifest{"type": "git", "url": "git+" + Repository + ".git"}
	fields["preferUnplugged"] = true // Yarn would leave the package in a zip file, where nothing can be executed
	var packageJSON, compressed bytes.Buffer
	encoder := json.NewEncoder(&packageJSON)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(fields); err != nil {
		return err
	}
	archive, err := r.Tar("package/", slices.Concat([]File{{"package.json", packageJSON.Bytes()}}, r.Licenses, files)...)
	if err != nil {
		return err
	}
	compressor := gzip.NewWriter(&compressed)
	_, err = compressor.Write(archive)
	if err := errors.Join(err, compressor.Close()); err != nil {
		return err
	}
	name := strings.NewReplacer("@", "", "/", "-").Replace(fmt.Sprintf("%s-%s.tgz", fields["name"], r.Version.npm()))
	return r.save("npm/"+name, compressed.Bytes())
}
