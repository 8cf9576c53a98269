package kinfo

// Process states from each system's sys/proc.h.
const (
	stateDying   = 3 // SDYING, NetBSD only
	stateStopped = 4 // SSTOP
	stateZombie  = 5 // SZOMB
	stateDead    = 6 // SDEAD, OpenBSD and NetBSD only
)

// flagExec is P_EXEC of xnu's bsd/sys/proc.h.
const flagExec = 0x4000

// Darwin is the 64-bit struct kinfo_proc of xnu's bsd/sys/sysctl.h, which opens
// with struct extern_proc of bsd/sys/proc.h. It has no session or resident size.
func Darwin() Layout {
	return Layout{
		Size:              648,
		startSeconds:      field{0, 8},    // kp_proc.p_starttime.tv_sec
		startMicroseconds: field{8, 4},    // kp_proc.p_starttime.tv_usec
		flags:             field{32, 4},   // kp_proc.p_flag
		state:             field{36, 1},   // kp_proc.p_stat
		pid:               field{40, 4},   // kp_proc.p_pid
		formerPPID:        field{44, 4},   // kp_proc.p_oppid
		ignored:           field{232, 4},  // kp_proc.p_sigignore
		name:              field{243, 17}, // kp_proc.p_comm
		uid:               field{392, 4},  // kp_eproc.e_pcred.p_ruid
		ppid:              field{560, 4},  // kp_eproc.e_ppid
		pgid:              field{564, 4},  // kp_eproc.e_pgid
		tty:               field{572, 4},  // kp_eproc.e_tdev
		tpgid:             field{576, 4},  // kp_eproc.e_tpgid
		zombieStates:      []uint64{stateZombie},
	}
}

// FreeBSD is struct kinfo_proc of sys/sys/user.h on 64-bit FreeBSD 12 and later.
func FreeBSD() Layout {
	return Layout{
		Size:              1088,
		ownSize:           field{0, 4},    // ki_structsize
		pid:               field{72, 4},   // ki_pid
		ppid:              field{76, 4},   // ki_ppid
		pgid:              field{80, 4},   // ki_pgid
		tpgid:             field{84, 4},   // ki_tpgid
		sid:               field{88, 4},   // ki_sid
		ignored:           field{136, 4},  // ki_sigignore, its first word
		uid:               field{172, 4},  // ki_ruid
		pages:             field{264, 8},  // ki_rssize
		startSeconds:      field{336, 8},  // ki_start.tv_sec
		startMicroseconds: field{344, 8},  // ki_start.tv_usec
		state:             field{388, 1},  // ki_stat
		name:              field{447, 20}, // ki_comm
		tty:               field{560, 8},  // ki_tdev
		zombieStates:      []uint64{stateZombie},
	}
}

// OpenBSD is the start of struct kinfo_proc of sys/sys/sysctl.h. The kernel
// copies as much of each record as it is asked for, and new fields go last.
func OpenBSD() Layout {
	return Layout{
		Size:              424,
		pid:               field{108, 4},  // p_pid
		ppid:              field{112, 4},  // p_ppid
		sid:               field{116, 4},  // p_sid, 0 once the leader has exited
		pgid:              field{120, 4},  // p__pgid
		tpgid:             field{124, 4},  // p_tpgid
		uid:               field{132, 4},  // p_ruid
		tty:               field{212, 4},  // p_tdev
		ignored:           field{296, 4},  // p_sigignore
		state:             field{304, 1},  // p_stat
		name:              field{312, 24}, // p_comm
		pages:             field{384, 4},  // p_vm_rssize
		startSeconds:      field{408, 8},  // p_ustart_sec
		startMicroseconds: field{416, 4},  // p_ustart_usec
		zombieStates:      []uint64{stateZombie, stateDead},
	}
}

// NetBSD is the start of struct kinfo_proc2 of sys/sys/sysctl.h, which is
// copied and extended as OpenBSD's is.
func NetBSD() Layout {
	return Layout{
		Size:              640,
		pid:               field{116, 4},  // p_pid
		ppid:              field{120, 4},  // p_ppid
		sid:               field{124, 4},  // p_sid
		pgid:              field{128, 4},  // p__pgid
		tpgid:             field{132, 4},  // p_tpgid
		uid:               field{140, 4},  // p_ruid
		tty:               field{220, 4},  // p_tdev
		ignored:           field{328, 4},  // p_sigignore, its first word
		name:              field{368, 24}, // p_comm
		pages:             field{432, 4},  // p_vm_rssize
		startSeconds:      field{456, 4},  // p_ustart_sec
		startMicroseconds: field{460, 4},  // p_ustart_usec
		state:             field{632, 8},  // p_realstat; p_stat is one thread's
		zombieStates:      []uint64{stateDying, stateZombie, stateDead},
	}
}
