package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/sys/proc"
)

// Entry is a record and where it is kept.
type Entry struct {
	Record
	File File
}

// Read returns the records in the directories, and an error for each record
// that it skipped. err is set if a directory was refused; the others are read.
func Read(dirs []string) (entries []Entry, skipped []error, err error) {
	seen := map[string]bool{} // two paths can lead to one directory
	for _, dir := range dirs {
		found, bad, dirErr := readDirectory(dir, "")
		if !errors.Is(dirErr, fs.ErrNotExist) {
			err = errors.Join(err, dirErr)
		}
		skipped = append(skipped, bad...)
		for _, entry := range found {
			if !seen[entry.ID] {
				seen[entry.ID] = true
				entries = append(entries, entry)
			}
		}
	}
	return entries, skipped, err
}

// RemoveNested removes the records of the runs inside this one, which cannot
// do so themselves once they have had SIGKILL.
func (f File) RemoveNested() {
	var st unix.Stat_t
	if f == (File{}) || unix.Stat(f.Path(), &st) != nil || st.Mode&hasNestedRuns == 0 {
		return
	}
	// Hundreds of runs can end at once, and each must not parse all of the records.
	entries, _, _ := readDirectory(f.Dir, f.ID)
	for _, entry := range entries {
		if slices.Contains(entry.Within, f.ID) {
			entry.RemoveUnlessWatched()
		}
	}
}

// RemoveUnlessWatched removes the record of a run that was nested in one that
// has ended. One whose keeper lives had only been handed the marker, as by a
// tmux server.
func (e Entry) RemoveUnlessWatched() {
	if e.Namespace != proc.Namespace() || e.TimeNamespace == proc.TimeNamespace() && e.Keeper.Gone() {
		e.File.Remove()
	}
}

// readDirectory passes over the records whose text lacks wanted.
func readDirectory(path, wanted string) (entries []Entry, skipped []error, err error) {
	fd, err := openDirectory(path)
	if err != nil {
		return nil, nil, err
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if id, isDraft := strings.CutSuffix(name, draftSuffix); isDraft && isID(id) {
			removeStaleDraft(fd, name)
		}
		id, isRecord := strings.CutSuffix(name, recordSuffix)
		if !isRecord || wanted != "" && !mayContain(fd, name, wanted) {
			continue
		}
		file := File{Dir: path, ID: id}
		switch record, err := readRecord(fd, name); {
		case errors.Is(err, fs.ErrNotExist): // the run has just ended
		case err != nil:
			skipped = append(skipped, fmt.Errorf("skipped the record %s: %w", file.Path(), err))
		case record.ID != id:
			skipped = append(skipped, fmt.Errorf("skipped the record %s: it is that of another run", file.Path()))
		default:
			entries = append(entries, Entry{record, file})
		}
	}
	return entries, skipped, err
}

func mayContain(dir int, name, text string) bool {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var start [2048]byte
	n, err := unix.Pread(fd, start[:], 0)
	return err == nil && (n == len(start) || bytes.Contains(start[:n], []byte(text)))
}

func readRecord(dir int, name string) (Record, error) {
	file, err := openRecord(dir, name)
	if err != nil {
		return Record{}, err
	}
	defer file.Close()
	return parseFile(file)
}

func openRecord(dir int, name string) (*os.File, error) {
	// O_NONBLOCK keeps a FIFO from hanging the open.
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, errors.Join(errors.New("it is not a regular file"), unix.Close(fd))
	}
	_ = unix.SetNonblock(fd, false) // or os.NewFile would start the poller
	return os.NewFile(uintptr(fd), name), nil
}

func parseFile(file *os.File) (Record, error) {
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return Record{}, err
	}
	return Parse(data)
}

// StopGrace returns the record's StopGrace. Most have none, and are not parsed.
func (f File) StopGrace() (grace *time.Duration) {
	_ = f.inDirectory(func(dir int) error {
		if mayContain(dir, f.ID+recordSuffix, `"stop_grace"`) {
			record, _ := readRecord(dir, f.ID+recordSuffix)
			grace = record.StopGrace
		}
		return nil
	})
	return grace
}

// Follow opens the record, and returns a function that reads its later lines and closes it.
// That works even once the run has removed the record. It gives nothing for a record that
// cannot be read, or once half of the allowed descriptors are in use.
func (f File) Follow() (finish func() Additions) {
	var (
		file  *os.File
		limit unix.Rlimit
	)
	_ = f.inDirectory(func(dir int) (err error) {
		file, err = openRecord(dir, f.ID+recordSuffix)
		return err
	})
	if file != nil && unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && uint64(file.Fd()) > uint64(limit.Cur)/2 { //nolint:unconvert // its type differs by system
		_ = file.Close()
	}
	return func() Additions {
		defer file.Close()
		record, _ := parseFile(file)
		return record.Additions
	}
}

// removeStaleDraft clears up after a run that was killed as it wrote.
func removeStaleDraft(dir int, name string) {
	var st unix.Stat_t
	if unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && time.Since(time.Unix(st.Mtim.Unix())) > time.Minute {
		_ = unix.Unlinkat(dir, name, 0)
	}
}
