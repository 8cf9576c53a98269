//go:build !fallback

#include "go_asm.h"
#include "textflag.h"

#define SYS_write 1
#define SYS_rt_sigreturn 15

// Offsets in siginfo_t.
#define si_code 8
#define si_pid 16

// Offsets in ucontext_t. The result is RAX.
#define uc_result 144
#define uc_sigmask 296

#define SIGSYS 31
#define ENOSYS 38

// The kernel calls this as handler(DI signal, SI info, DX context), and
// restores every register afterwards. It touches nothing of the Go runtime.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	MOVL DI, DI
	CMPL si_code(SI), $0
	JGT  kernel
	MOVL ·ownPID(SB), AX
	CMPL si_pid(SI), AX
	JEQ  own
	XORL CX, CX                // FromProcess
	JMP  count

kernel:
	// A seccomp filter that traps a call is treated as one that refuses it.
	CMPL DI, $SIGSYS
	JNE  fault
	MOVQ $-ENOSYS, uc_result(DX)
	RET

fault:
	LEAQ  ·faultHandlers(SB), AX
	MOVQ  (AX)(DI*8), AX
	MOVL  $1, CX               // FromKernel
	TESTQ AX, AX
	JEQ   count
	JMP   AX

count:
	// counts[signal][sender]++
	LEAQ (CX)(DI*4), CX
	LEAQ ·counts(SB), AX
	LOCK
	INCL (AX)(CX*4)

	// The first byte of info is the signal's number.
	MOVL ·wakeWrite(SB), DI
	MOVL $1, DX
	MOVL $SYS_write, AX
	SYSCALL
	RET

own:
	// Our own signals are dropped. The last one also blocks signals on this thread.
	CMPL DI, $const_realTimeMax
	JNE  done
	MOVQ $~const_faultSignals, uc_sigmask(DX)

done:
	RET

TEXT restorer<>(SB), NOSPLIT|NOFRAME, $0
	MOVL $SYS_rt_sigreturn, AX
	SYSCALL
	INT  $3

// func entryPoints() (handler, restorer uintptr)
TEXT ·entryPoints(SB), NOSPLIT, $0-16
	LEAQ handler<>(SB), AX
	MOVQ AX, handler+0(FP)
	LEAQ restorer<>(SB), AX
	MOVQ AX, restorer+8(FP)
	RET
