package pgxwatch

import (
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// stackDepth reaches from a helper that queries up to the handler that
	// holds a transaction. Each frame more costs every acquire.
	stackDepth = 16
	// hookFrames are runtime.Callers, the hook and the pool's method that calls it.
	hookFrames = 3
	// maxCachedStacks keeps the cache under 256 KiB.
	maxCachedStacks = 256

	library = "github.com/poolwatch/poolwatch/poolwatch"
)

// libraryPrefixes starts the name of every function that is nobody's call site.
var libraryPrefixes = []string{
	"runtime.", "database/sql.",
	"github.com/jackc/pgx/v5.", "github.com/jackc/pgx/v5/", "github.com/jackc/puddle/",
	library + ".", library + "/pgxwatch.",
}

// programCounters is a raw stack, innermost first, ending in zeros if short.
type programCounters [stackDepth]uintptr

// stackCache names stacks, away from the callers' path.
type stackCache struct {
	mu    sync.Mutex
	named map[programCounters]frame.Stack
}

func (s *stackCache) name(pcs programCounters) frame.Stack {
	s.mu.Lock()
	defer s.mu.Unlock()
	stack, ok := s.named[pcs]
	if !ok {
		if s.named == nil || len(s.named) >= maxCachedStacks {
			s.named = map[programCounters]frame.Stack{}
		}
		stack = sitesOf(pcs)
		s.named[pcs] = stack
	}
	return stack
}

func sitesOf(pcs programCounters) frame.Stack {
	depth := slices.Index(append(pcs[:], 0), 0)
	var stack frame.Stack
	frames := runtime.CallersFrames(pcs[:depth])
	for more := depth > 0; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if !slices.ContainsFunc(libraryPrefixes, func(prefix string) bool { return strings.HasPrefix(f.Function, prefix) }) {
			stack = append(stack, frame.Site{Function: f.Function, File: f.File, Line: f.Line})
		}
	}
	return stack
}
