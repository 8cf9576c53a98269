#include "textflag.h"

#define SYS_vfork 58
#define SYS_exit 60

// func vforkAndExit() int
TEXT ·vforkAndExit(SB), NOSPLIT, $0-8
	MOVL  $SYS_vfork, AX
	SYSCALL
	TESTQ AX, AX
	JNE   parent
	XORL  DI, DI
	MOVL  $SYS_exit, AX
	SYSCALL

parent:
	MOVQ AX, ret+0(FP)
	RET
