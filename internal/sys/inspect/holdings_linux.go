//go:build !model

package inspect

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/diewith/diewith/internal/sys/proc"
)

// HoldingsOf fails for a process that hides its descriptors.
func HoldingsOf(pid int) (held Holdings, _ error) {
	err := eachDescriptor(pid, func(target, infoPath string) {
		if target == "anon_inode:[eventfd]" {
			held.Eventfd = true
		} else if strings.HasPrefix(target, "/") && !held.Lock {
			var buf [512]byte
			info, _ := proc.ReadFile(infoPath, buf[:0]) // it may have been closed since
			held.Lock = bytes.Contains(info, []byte("\nlock:"))
		}
	})
	return held, err
}

// WatchesOf fails for a process that hides its descriptors.
func WatchesOf(pid int) (watches Watches, _ error) {
	err := eachDescriptor(pid, func(target, infoPath string) {
		if !strings.HasPrefix(target, "anon_inode:") || !strings.Contains(target, "notify") {
			return
		}
		// A runtime may open inotify at its start and never add a watch. Each watch has a
		// line in fdinfo, unless the kernel gives no detail there, not even the inode.
		info, _ := proc.ReadFile(infoPath, nil)
		if bytes.Contains(info, []byte("notify ")) || !bytes.Contains(info, []byte("ino:")) {
			watches.Files = true
		}
	})
	return watches, err
}

// eachDescriptor gives what each descriptor refers to, and the path of its fdinfo file.
func eachDescriptor(pid int, visit func(target, infoPath string)) error {
	thread, links, err := proc.DescriptorLinks(pid)
	for _, link := range links {
		visit(link.Target, proc.Path(thread, "fdinfo/"+strconv.Itoa(link.FD)))
	}
	return err
}
