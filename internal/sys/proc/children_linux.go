//go:build !model

package proc

import (
	"bytes"
	"strconv"

	"golang.org/x/sys/unix"
)

// childrenOf lists the children of some of a process's threads, or with nil of all.
// parents holds the first thread, and each other that has a child.
func childrenOf(pid int, threads []int) (children, parents []int, err error) {
	if err := Check(); err != nil {
		return nil, nil, err
	}
	dir := Path(pid, "task/")
	if threads == nil {
		if threads, err = threadsOf(pid, dir); err != nil {
			return nil, nil, entryError(pid, dir, err)
		}
	}
	// The kernel loses its place between two reads if a child is reaped.
	var buf [4096]byte
	for _, tid := range threads {
		path := dir + strconv.Itoa(tid) + "/children"
		list, err := ReadFile(path, buf[:0])
		if err != nil && tid == pid {
			return nil, nil, entryError(pid, path, err)
		}
		if tid == pid || len(list) > 0 {
			parents = append(parents, tid)
		}
		for field := range bytes.FieldsSeq(list) {
			if child, err := strconv.Atoi(string(field)); err == nil {
				children = append(children, child)
			}
		}
	}
	return children, parents, nil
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
