#include "textflag.h"

// func hashFrames(depth int) uint64
//
// It reads nothing outside the goroutine's own stack, so a frame of C code, which
// may have no frame pointer, only ends the walk. The stack cannot move meanwhile.
TEXT ·hashFrames(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ (TLS), DX
	MOVQ 0(DX), R8 // g.stack.lo, at the offset that cgo relies on too
	MOVQ 8(DX), R9 // g.stack.hi
	SUBQ $16, R9
	MOVQ depth+0(FP), CX
	MOVQ $0x9E3779B97F4A7C15, R10
	MOVQ BP, BX
	XORQ AX, AX

next:
	CMPQ  BX, R8
	JB    done
	CMPQ  BX, R9
	JA    done
	XORQ  8(BX), AX // the return address
	IMULQ R10, AX
	ROLQ  $29, AX
	MOVQ  0(BX), BX
	DECQ  CX
	JNZ   next

done:
	MOVQ AX, ret+8(FP)
	RET
