package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

const metadata = `Metadata-Version: 2.4
Name: diewith
Version: %s
Summary: ` + summary + `
Project-URL: Source, ` + repository + `
License-Expression: ` + license + `
License-File: LICENSE
License-File: THIRD_PARTY_LICENSES
Classifier: Typing :: Typed
Requires-Python: >=3.9
Description-Content-Type: text/markdown

%s`

// writeWheels writes a wheel for each binary, and one without. An installer
// takes that one only where no other fits, as on Windows.
func (r release) writeWheels() error {
	files, err := readFiles("packaging/python", "README.md", "diewith/*.py", "diewith/py.typed")
	if err != nil {
		return err
	}
	readme, code := files[0].data, files[1:]
	for _, b := range r.binaries {
		if b.wheelTags == nil {
			continue
		}
		script := file{r.wheelStem() + ".data/scripts/diewith", b.data}
		if err := r.writeWheel(b.wheelTags, readme, slices.Concat(code, []file{script})); err != nil {
			return err
		}
	}
	return r.writeWheel([]string{"any"}, readme, slices.Clone(code))
}

func (r release) wheelStem() string { return "diewith-" + r.version.python() }

// writeWheel follows https://packaging.python.org/specifications/binary-distribution-format/.
func (r release) writeWheel(tags []string, readme []byte, files []file) error {
	info := r.wheelStem() + ".dist-info/"
	for _, f := range r.licenses {
		files = append(files, file{info + "licenses/" + f.name, f.data})
	}
	wheel := fmt.Appendf(nil, "Wheel-Version: 1.0\nGenerator: diewith\nRoot-Is-Purelib: %t\n", tags[0] == "any")
	for _, tag := range tags {
		wheel = fmt.Appendf(wheel, "Tag: py3-none-%s\n", tag)
	}
	files = append(files, file{info + "METADATA", fmt.Appendf(nil, metadata, r.version.python(), readme)}, file{info + "WHEEL", wheel})
	var record []byte
	for _, f := range files {
		digest := sha256.Sum256(f.data)
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", f.name, base64.RawURLEncoding.EncodeToString(digest[:]), len(f.data))
	}
	files = append(files, file{info + "RECORD", fmt.Appendf(record, "%sRECORD,,\n", info)})

	var archive bytes.Buffer
	members := zip.NewWriter(&archive)
	for _, f := range files {
		header := zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: r.time}
		header.SetMode(f.mode())
		member, err := members.CreateHeader(&header)
		if err == nil {
			_, err = member.Write(f.data)
		}
		if err != nil {
			return err
		}
	}
	if err := members.Close(); err != nil {
		return err
	}
	return save(r.wheelStem()+"-py3-none-"+strings.Join(tags, ".")+".whl", archive.Bytes())
}
