package main

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// file is a member of a package.
type file struct {
	name string
	data []byte
}

// mode comes from the name, as a checkout's own modes depend on its umask.
func (f file) mode() fs.FileMode {
	if path.Base(f.name) == "diewith" {
		return 0o755
	}
	return 0o644
}

// readFiles reads what the patterns match, and names it relative to dir.
func readFiles(dir string, patterns ...string) (files []file, err error) {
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
			files = append(files, file{name: strings.TrimPrefix(match, dir+"/"), data: data})
		}
	}
	return files, nil
}

// tar gives an archive of the files, with prefix before each name.
func (r release) tar(prefix string, files ...file) ([]byte, error) {
	var archive bytes.Buffer
	members := tar.NewWriter(&archive)
	for _, f := range files {
		header := tar.Header{Name: prefix + f.name, Mode: int64(f.mode()), Size: int64(len(f.data)), ModTime: r.time}
		if err := members.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := members.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := members.Close()
	return archive.Bytes(), err
}

// save writes a file of the release.
func save(name string, data []byte) error {
	name = filepath.Join(output, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o644)
}
