package profiler

import (
	"runtime"
	"slices"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Fingerprint tells one call stack from another, and is cheap enough for every acquire.
// The stack itself is read only the first time. 0 is for a probe that goes without call sites.
type Fingerprint uint64

const (
	// ownFrames are runtime.Callers, readStack, stackAt, Profiler.Path and the probe's hook.
	ownFrames = 5
	// maxSites is how many of the program's own frames a stack keeps.
	maxSites = 16

	library = "github.com/poolwatch/poolwatch/poolwatch"
)

// libraryPrefixes starts the name of every function that is nobody's call site.
var libraryPrefixes = []string{
	"runtime.", "database/sql.",
	"github.com/jackc/pgx/v5.", "github.com/jackc/pgx/v5/", "github.com/jackc/puddle/",
	library + ".", library + "/pgxwatch.",
}

func readStack() frame.Stack {
	var pcs [stackDepth]uintptr
	depth := runtime.Callers(ownFrames, pcs[:])
	var stack frame.Stack
	frames := runtime.CallersFrames(pcs[:depth])
	for more := depth > 0; more && len(stack) < maxSites; {
		var f runtime.Frame
		f, more = frames.Next()
		if !slices.ContainsFunc(libraryPrefixes, func(prefix string) bool { return strings.HasPrefix(f.Function, prefix) }) {
			stack = append(stack, frame.Site{Function: f.Function, File: f.File, Line: f.Line})
		}
	}
	return slices.Clone(stack)
}
