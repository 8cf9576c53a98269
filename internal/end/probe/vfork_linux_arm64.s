#include "textflag.h"

#define SYS_clone 220
#define SYS_exit 93

// CLONE_VM | CLONE_VFORK | SIGCHLD
#define vforkFlags 0x4111

// func vforkAndExit() int
TEXT ·vforkAndExit(SB), NOSPLIT, $0-8
	MOVD $vforkFlags, R0
	MOVD $0, R1
	MOVD $SYS_clone, R8
	SVC
	CBNZ R0, parent
	MOVD $SYS_exit, R8
	SVC

parent:
	MOVD R0, ret+0(FP)
	RET
