package proc

import "os"

// TimeNamespace names our time namespace, which shifts every start time that we
// read. It is "" for the machine's own, and on systems that have none.
func TimeNamespace() string {
	const initial = "time:[4026531834]" // PROC_TIME_INIT_INO of linux/proc_ns.h
	if name := namespaceName("time"); name != initial {
		return name
	}
	return ""
}

// namespaceName returns a name such as "pid:[4026531836]", or "" if there is none.
func namespaceName(kind string) string {
	// Linux's numbers have ten digits. gVisor makes up a small one for each process.
	if name, _ := os.Readlink("/proc/self/ns/" + kind); len(name) >= len(kind+":[4026531836]") {
		return name
	}
	return ""
}
