// Package history keeps the list of what the watcher has ended.
//
// The file has one JSON object to a line, oldest first, each with the number of its
// format. It is only ever replaced whole, so a writer that is killed leaves the old list.
package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/diewith/diewith/internal/format/ledger"
)

// Format is the number of the format that this release reads and writes.
const Format = 1

const (
	fileName = "history.jsonl"
	// sizeLimit holds about two thousand entries. The oldest make room for more.
	sizeLimit = 1 << 20
)

// Entry is a tree that the watcher ended, or would have. Its text is untrusted, and has
// its secrets hidden.
type Entry struct {
	Format int       `json:"format"`
	Time   time.Time `json:"time"`
	// DryRun says that nothing was signalled, and Ended that no process of it is left.
	DryRun    bool   `json:"dry_run"`
	Ended     bool   `json:"ended"`
	Reason    string `json:"reason"`
	PID       int    `json:"pid"`
	Processes int    `json:"processes"`
	Memory    uint64 `json:"footprint_bytes"`
	Ports     []int  `json:"ports"`
	Directory string `json:"cwd"`
	Command   string `json:"command"`
}

// directories lists where a history may be. The watcher writes to the first.
func directories() []string {
	if dir := os.Getenv(ledger.DirectoryVariable); dir != "" {
		return []string{filepath.Clean(dir)}
	}
	return ledger.StateDirectories()
}

// Check says why no history can be written, or returns nil.
func Check() error {
	_, _, err := openForWriting()
	return err
}

func openForWriting() (dir string, content []byte, _ error) {
	dirs := directories()
	if len(dirs) == 0 {
		return "", nil, errors.New("there is no place for the watcher's history; set HOME")
	}
	content, err := readFile(dirs[0], true)
	return dirs[0], content, err
}

// readFile returns nothing if there is no history yet.
func readFile(dir string, createDirectory bool) ([]byte, error) {
	fd, err := ledger.OpenPrivateDirectory(dir, createDirectory)
	var content []byte
	if err == nil {
		_ = unix.Close(fd)
		content, err = os.ReadFile(filepath.Join(dir, fileName))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// Read returns the entries, oldest first. With them comes an error if any could not be read.
func Read() ([]Entry, error) {
	entries, failures := []Entry{}, []error{}
	for _, dir := range directories() {
		content, err := readFile(dir, false)
		skipped := 0
		for line := range bytes.Lines(content) {
			var entry Entry
			if json.Unmarshal(line, &entry) == nil && entry.Format == Format {
				entries = append(entries, entry)
			} else if len(bytes.TrimSpace(line)) > 0 {
				skipped++
			}
		}
		if skipped > 0 {
			err = fmt.Errorf("left out %d of the lines in %s, which are damaged or from a later diewith", skipped, filepath.Join(dir, fileName))
		}
		failures = append(failures, err)
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return entries, errors.Join(failures...)
}

// Append adds entries. Only the one watcher may call it.
func Append(entries ...Entry) error {
	dir, content, err := openForWriting()
	if err != nil {
		return err
	}
	if len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")) {
		content = append(content, '\n')
	}
	for _, entry := range entries {
		entry.Format = Format
		line, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		content = append(append(content, line...), '\n')
	}
	for len(content) > sizeLimit {
		_, content, _ = bytes.Cut(content, []byte("\n"))
	}
	return ledger.ReplaceFile(filepath.Join(dir, fileName), content, 0o600)
}
