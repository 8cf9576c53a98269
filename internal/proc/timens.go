package proc

import "os"

// TimeNamespace names our time namespace, which shifts every start time that we
// read. It is "" for the machine's own, and on systems that have none.
func TimeNamespace() string {
	const initial = "time:[4026531834]" // PROC_TIME_INIT_INO of linux/proc_ns.h
	if name, _ := os.Readlink("/proc/self/ns/time"); name != initial {
		return name
	}
	return ""
}
