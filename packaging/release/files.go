package release

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// File is a member of a package.
type File struct {
	Name string
	Data []byte
}

// mode comes from the name, as a checkout's own modes depend on its umask.
func (f File) mode() fs.FileMode {
	if strings.TrimSuffix(path.Base(f.Name), ".bin") == "diewith" {
		return 0o755
	}
	return 0o644
}

// ReadFiles reads what the patterns match, and names it relative to dir.
func ReadFiles(dir string, patterns ...string) (files []File, err error) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(dir, pattern))
		if len(matches) == 0 {
			return nil, &fs.PathError{Op: "find", Path: filepath.Join(dir, pattern), Err: fs.ErrNotExist}
		}
		for _, match := range matches {
			data, err := os.ReadFile(match)
			if err != nil {
				return nil, err
			}
			files = append(files, File{Name: strings.TrimPrefix(match, dir+"/"), Data: data})
		}
	}
	return files, nil
}

// Tar gives an archive of the files, with prefix before each name.
func (r Release) Tar(prefix string, files ...File) ([]byte, error) {
	var archive bytes.Buffer
	members := tar.NewWriter(&archive)
	for _, f := range files {
		header := tar.Header{Name: prefix + f.Name, Mode: int64(f.mode()), Size: int64(len(f.Data)), ModTime: r.Time}
		if err := members.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := members.Write(f.Data); err != nil {
			return nil, err
		}
	}
	err := members.Close()
	return archive.Bytes(), err
}

// save writes a file of the release.
func (r Release) save(name string, data []byte) error {
	name = filepath.Join(r.Folder, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o644)
}
