//go:build !model

package proc

import (
	"bytes"
	"strconv"

	"golang.org/x/sys/unix"
)

// Children lists the children of all of a process's threads, zombies included.
// It fails where the kernel keeps no such list. The kernel may omit a child
// while its siblings are being reaped, so one listing proves nothing.
func Children(pid int) (children []int, _ error) {
	if err := Check(); err != nil {
		return nil, err
	}
	dir := Path(pid, "task/")
	threads, err := threadsOf(pid, dir)
	if err != nil {
		return nil, entryError(pid, dir, err)
	}
	// The kernel loses its place between two reads if a child is reaped.
	var buf [4096]byte
	for _, tid := range threads {
		path := dir + strconv.Itoa(tid) + "/children"
		list, err := ReadFile(path, buf[:0])
		if err != nil && tid == pid {
			return nil, entryError(pid, path, err)
		}
		for field := range bytes.FieldsSeq(list) {
			if child, err := strconv.Atoi(string(field)); err == nil {
				children = append(children, child)
			}
		}
	}
	return children, nil
}

func threadsOf(pid int, dir string) ([]int, error) {
	// A directory's link count is two more than its subdirectories, which
	// saves reading it for the many processes that have one thread.
	var st unix.Stat_t
	if err := unix.Stat(dir, &st); err != nil {
		return nil, err
	}
	if st.Nlink == 3 {
		return []int{pid}, nil
	}
	return NumberedEntries(dir)
}
