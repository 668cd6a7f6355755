//go:build !amd64

package profiler

import (
	"hash/maphash"
	"runtime"
)

// stackDepth reaches through an ORM, and from a helper that queries up to its handler. Each frame more costs every acquire.
const stackDepth = 28

var seed = maphash.MakeSeed()

// Here returns the calling goroutine's Fingerprint.
func Here() Fingerprint {
	var pcs [stackDepth]uintptr
	runtime.Callers(ownFrames-1, pcs[:])
	return Fingerprint(maphash.Comparable(seed, pcs))
}
