package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/format/text"
)

const (
	recordSuffix = ".json"
	draftSuffix  = ".draft"
)

// hasNestedRuns is the mode bit that a nested run sets on the records of the runs
// around it. It saves every other run from reading the whole ledger as it ends.
const hasNestedRuns = unix.S_IXUSR

// isID reports whether a name could be a run's ID, and so one of our own files.
func isID(name string) bool { return len(name) == 16 && strings.Trim(name, "0123456789abcdef") == "" }

// File is where a run's record is. The zero File is none, and ignores all calls.
type File struct {
	Dir string
	ID  string
}

// Path returns the record's path.
func (f File) Path() string { return f.Dir + "/" + f.ID + recordSuffix }

// Create writes the record, which appears whole or not at all. It replaces an
// earlier one.
func (f File) Create(record *Record) error {
	record.Version = Version
	data := lineOf(record)
	if len(data) > MaxSize/2 {
		return errors.New("the record would be too large; shorten the --spare patterns")
	}
	create := func(dir int) error {
		for _, outer := range record.Within {
			if isID(outer) {
				_ = unix.Fchmodat(dir, outer+recordSuffix, 0o600|hasNestedRuns, 0) // it may be in another ledger
			}
		}
		if publishUnnamed(dir, f.ID+recordSuffix, data) {
			return nil
		}
		if err := writeAt(dir, f.ID+draftSuffix, unix.O_CREAT|unix.O_EXCL, data); err != nil {
			_ = unix.Unlinkat(dir, f.ID+draftSuffix, 0)
			return err
		}
		return unix.Renameat(dir, f.ID+draftSuffix, dir, f.ID+recordSuffix)
	}
	err := f.inDirectory(create)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeDirectory(f.Dir); err == nil {
			err = f.inDirectory(create)
		}
	}
	return err
}

// AddSpawn appends the second line. Replacing the file instead would make ext4
// flush it, which costs more than the rest of the start-up.
func (f File) AddSpawn(spawn Spawn) error {
	return f.inDirectory(func(dir int) error { return writeAt(dir, f.ID+recordSuffix, unix.O_APPEND, lineOf(spawn)) })
}

// Add appends a line. A failure costs only what the line would have told.
func (f File) Add(more Additions) {
	more.Survivors = more.Survivors[:min(len(more.Survivors), 256)]
	_ = f.inDirectory(func(dir int) error { return writeAt(dir, f.ID+recordSuffix, unix.O_APPEND, lineOf(more)) })
}

func lineOf(value any) []byte {
	line, _ := text.JSON(value, "")
	return append(line, '\n')
}

// Remove removes the record, and the draft of a run that was killed as it wrote.
func (f File) Remove() {
	_ = f.inDirectory(func(dir int) error {
		_ = unix.Unlinkat(dir, f.ID+draftSuffix, 0) // there seldom is one
		return unix.Unlinkat(dir, f.ID+recordSuffix, 0)
	})
}

func (f File) inDirectory(do func(dir int) error) error {
	if f == (File{}) {
		return nil
	}
	dir, err := openDirectory(f.Dir)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	if err := do(dir); err != nil {
		return fmt.Errorf("write %s: %w", f.Path(), err)
	}
	return nil
}

func writeAt(dir int, name string, flags int, data []byte) error {
	fd, err := unix.Openat(dir, name, flags|unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	n, err := unix.Write(fd, data)
	if err == nil && n < len(data) {
		return unix.ENOSPC
	}
	return err
}

// ReplaceFile writes a file in one step, and makes its directory. The draft always has the
// same name, so the drafts of killed writers do not pile up.
func ReplaceFile(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	err = cmp.Or(err, draft.Sync(), draft.Close())
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return os.Rename(draft.Name(), path)
}
