//go:build linux || darwin || freebsd || openbsd || netbsd

// Package setup has the two things that "diewith setup" leaves on a machine: the
// watcher's service, and a record of its changes, by which they can be undone.
package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/diewith/diewith/internal/format/ledger"
	"github.com/diewith/diewith/internal/mcp/config"
)

const recordName, recordFormat = "setup.json", 1

// Record is what setup has changed. Of a server it has only diewith's own words, and
// so none of the server's arguments or variables.
type Record struct {
	Path    string          `json:"-"`
	Format  int             `json:"format"`
	Servers []changedServer `json:"servers"`
	// Directories did not exist before setup.
	Directories []string `json:"directories"`
}

type changedServer struct {
	File    string `json:"file"`
	Project string `json:"project"`
	Name    string `json:"name"`
	// Before and After are the words in front of the server's own program.
	Before []string `json:"before"`
	After  []string `json:"after"`
}

// ReadRecord returns an empty record if setup has not been run.
func ReadRecord() (*Record, error) {
	dirs := ledger.StateDirectories()
	if len(dirs) == 0 {
		return nil, errors.New("setup needs a home directory; set HOME")
	}
	// A record in the usual place stays there, so that setting XDG_STATE_HOME does not lose it.
	r := &Record{Path: filepath.Join(dirs[len(dirs)-1], recordName), Format: recordFormat}
	if !r.Exists() {
		r.Path = filepath.Join(dirs[0], recordName)
	}
	content, err := os.ReadFile(r.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	r.Format = 0
	err = json.Unmarshal(content, r)
	if err != nil || r.Format != recordFormat {
		return nil, fmt.Errorf("%s is damaged, or from a later diewith; remove it, and then use diewith mcp unwrap to undo the wrapping", r.Path)
	}
	return r, nil
}

// Exists reports whether the record has been saved.
func (r *Record) Exists() bool { return exists(r.Path) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Files returns the changed configs that are still there.
func (r *Record) Files() (paths []string) {
	for _, server := range r.Servers {
		if !slices.Contains(paths, server.File) && exists(server.File) {
			paths = append(paths, server.File)
		}
	}
	return paths
}

// Has reports whether setup has changed a server.
func (r *Record) Has(file string, s *config.Server) bool { return r.indexOf(file, s) >= 0 }

func (r *Record) indexOf(file string, s *config.Server) int {
	file, _ = filepath.Abs(file) // a host's variable may be relative; this fails only if the file cannot be read either
	return slices.IndexFunc(r.Servers, func(changed changedServer) bool {
		return changed.File == file && changed.Project == s.Project && changed.Name == s.Name
	})
}

// sameFlags compares two wrappers but for diewith's path, which an upgrade may have changed.
func sameFlags(a, b []string) bool { return slices.Equal(a[min(1, len(a)):], b[min(1, len(b)):]) }

// NoteChanges adds edits that are about to be made. A server that is as an earlier
// setup left it keeps the Before of that setup.
func (r *Record) NoteChanges(changes []*config.Change) {
	for _, change := range changes {
		file, _ := filepath.Abs(change.Path) // as in indexOf
		for _, edit := range change.Edits {
			noted := changedServer{file, edit.Project, edit.Name, edit.WrapperWords(), edit.NewWrapper}
			if at := r.indexOf(file, edit.Server); at >= 0 {
				if sameFlags(r.Servers[at].After, noted.Before) {
					noted.Before = r.Servers[at].Before
				}
				r.Servers = slices.Delete(r.Servers, at, at+1)
			}
			r.Servers = append(r.Servers, noted)
		}
	}
}

// WrapperBefore returns the words that undoing setup gives a server. They are its
// present ones if setup never changed it, or if someone else has changed it since.
func (r *Record) WrapperBefore(file string, s *config.Server) (words []string, changedSince bool) {
	present, at := s.WrapperWords(), r.indexOf(file, s)
	switch {
	case at < 0:
		return present, false
	case sameFlags(present, r.Servers[at].After):
		return r.Servers[at].Before, false
	}
	return present, len(present) > 0 && !sameFlags(present, r.Servers[at].Before)
}

// NoteNewDirectories adds a directory and its parents, as far as they do not exist yet.
func (r *Record) NoteNewDirectories(dir string) {
	for ; !exists(dir) && !slices.Contains(r.Directories, dir); dir = filepath.Dir(dir) {
		r.Directories = append(r.Directories, dir)
	}
}

// Save writes the record.
func (r *Record) Save() error {
	r.NoteNewDirectories(filepath.Dir(r.Path))
	content, err := json.MarshalIndent(r, "", "  ")
	if err == nil {
		err = ledger.ReplaceFile(r.Path, append(content, '\n'), 0o600)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed, as setup cannot keep the record that --undo needs: %w", err)
	}
	return nil
}

// Remove deletes the record, and the directories that setup made, if they are empty.
func (r *Record) Remove() error {
	err := os.Remove(r.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	slices.Sort(r.Directories)
	for _, dir := range slices.Backward(r.Directories) {
		_ = syscall.Rmdir(dir)
	}
	return nil
}
