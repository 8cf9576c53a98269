//go:build !fallback

#include "go_asm.h"
#include "textflag.h"

#define SYS_write 64
#define SYS_rt_sigreturn 139

// Offsets in siginfo_t.
#define si_code 8
#define si_pid 16

// Offsets in ucontext_t. The result is X0.
#define uc_sigmask 40
#define uc_result 184

#define SIGSYS 31
#define ENOSYS 38

// The kernel calls this as handler(R0 signal, R1 info, R2 context), and
// restores every register afterwards. It touches nothing of the Go runtime.
TEXT handler<>(SB), NOSPLIT|NOFRAME, $0
	MOVWU R0, R0
	MOVW  si_code(R1), R3
	CMP   $0, R3
	BGT   kernel
	MOVW  si_pid(R1), R3
	MOVD  $·ownPID(SB), R4
	MOVW  (R4), R4
	CMP   R3, R4
	BEQ   own
	MOVD  $0, R5                 // FromProcess
	B     count

kernel:
	// A seccomp filter that traps a call is treated as one that refuses it.
	CMP  $SIGSYS, R0
	BNE  fault
	MOVD $-ENOSYS, R3
	MOVD R3, uc_result(R2)
	RET

fault:
	MOVD $·faultHandlers(SB), R4
	MOVD (R4)(R0<<3), R16
	MOVD $1, R5                  // FromKernel
	CBZ  R16, count
	B    (R16)

count:
	// counts[signal][sender]++
	ADD  R0<<2, R5, R5
	MOVD $·counts(SB), R4
	ADD  R5<<2, R4, R4

again:
	LDAXRW (R4), R3
	ADDW   $1, R3
	STLXRW R3, (R4), R6
	CBNZ   R6, again

	// The first byte of info is the signal's number.
	MOVD $·wakeWrite(SB), R0
	MOVW (R0), R0
	MOVD $1, R2
	MOVD $SYS_write, R8
	SVC
	RET

own:
	// Our own signals are dropped. The last one also blocks signals on this thread.
	CMP  $const_realTimeMax, R0
	BNE  done
	MOVD $~const_faultSignals, R3
	MOVD R3, uc_sigmask(R2)

done:
	RET

TEXT restorer<>(SB), NOSPLIT|NOFRAME, $0
	MOVD $SYS_rt_sigreturn, R8
	SVC
	UNDEF

// func entryPoints() (handler, restorer uintptr)
TEXT ·entryPoints(SB), NOSPLIT, $0-16
	MOVD $handler<>(SB), R0
	MOVD R0, handler+0(FP)
	MOVD $restorer<>(SB), R0
	MOVD R0, restorer+8(FP)
	RET
