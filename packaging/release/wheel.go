package release

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
)

const wheelMetadata = `Metadata-Version: 2.4
Name: diewith
Version: %s
Summary: ` + Summary + `
Project-URL: Source, ` + Repository + `
Classifier: Typing :: Typed
Requires-Python: >=3.9
Description-Content-Type: text/markdown
License-Expression: ` + License + `
`

// WriteWheels writes a wheel for each binary, and one without a binary. An installer
// takes the latter only where no other fits, as on Windows.
func (r Release) WriteWheels() error {
	for _, b := range r.Binaries {
		if b.wheelTags == nil {
			continue
		}
		if err := r.WriteWheel(b.wheelTags, b.Data); err != nil {
			return err
		}
	}
	return r.WriteWheel([]string{"any"}, nil)
}

// WriteWheel writes the library, with the binary unless that is nil, as a wheel for the platform tags.
// It follows https://packaging.python.org/specifications/binary-distribution-format/.
func (r Release) WriteWheel(tags []string, binary []byte) error {
	sources, err := ReadFiles("python", "README.md", "diewith/*.py", "diewith/py.typed")
	if err != nil {
		return err
	}
	readme, files := sources[0].Data, sources[1:]
	stem := "diewith-" + r.Version.python()
	if binary != nil {
		files = append(files, File{stem + ".data/scripts/diewith", binary})
	}

	info := stem + ".dist-info/"
	metadata := fmt.Appendf(nil, wheelMetadata, r.Version.python())
	for _, license := range r.Licenses {
		files = append(files, File{info + "licenses/" + license.Name, license.Data})
		metadata = fmt.Appendf(metadata, "License-File: %s\n", license.Name)
	}
	wheel := fmt.Appendf(nil, "Wheel-Version: 1.0\nGenerator: diewith\nRoot-Is-Purelib: %t\n", binary == nil)
	for _, tag := range tags {
		wheel = fmt.Appendf(wheel, "Tag: py3-none-%s\n", tag)
	}
	files = append(files, File{info + "METADATA", fmt.Appendf(metadata, "\n%s", readme)}, File{info + "WHEEL", wheel})
	var record []byte
	for _, f := range files {
		digest := sha256.Sum256(f.Data)
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", f.Name, base64.RawURLEncoding.EncodeToString(digest[:]), len(f.Data))
	}
	files = append(files, File{info + "RECORD", fmt.Appendf(record, "%sRECORD,,\n", info)})

	archive, err := r.zip(files)
	if err != nil {
		return err
	}
	if archive, err = withoutDataDescriptors(archive); err != nil {
		return err
	}
	return r.save(stem+"-py3-none-"+strings.Join(tags, ".")+".whl", archive)
}

func (r Release) zip(files []File) ([]byte, error) {
	var archive bytes.Buffer
	members := zip.NewWriter(&archive)
	for _, f := range files {
		header := zip.FileHeader{Name: f.Name, Method: zip.Deflate, Modified: r.Time}
		header.SetMode(f.mode())
		member, err := members.CreateHeader(&header)
		if err != nil {
			return nil, err
		}
		if _, err := member.Write(f.Data); err != nil {
			return nil, err
		}
	}
	err := members.Close()
	return archive.Bytes(), err
}

// withoutDataDescriptors moves each member's sizes and checksum into its header. When Go
// compresses a member it puts them after the data, in a "data descriptor", and PyPI refuses that.
func withoutDataDescriptors(archive []byte) ([]byte, error) {
	const hasDataDescriptor = 1 << 3
	original, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	}
	var rewritten bytes.Buffer
	members := zip.NewWriter(&rewritten)
	for _, member := range original.File {
		member.Flags &^= hasDataDescriptor
		if err := members.Copy(member); err != nil {
			return nil, err
		}
	}
	err = members.Close()
	return rewritten.Bytes(), err
}
