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

// libraryPrefixes starts the name of every function that is nobody's call site: drivers, and the ORMs and wrappers above them.
var libraryPrefixes = []string{
	"runtime.", "database/sql.",
	"github.com/jackc/pgx/v5.", "github.com/jackc/pgx/v5/", "github.com/jackc/puddle/", "github.com/redis/go-redis/",
	"gorm.io/", "github.com/jinzhu/gorm.", "github.com/jmoiron/sqlx", "github.com/uptrace/", "entgo.io/", "xorm.io/",
	"github.com/Masterminds/squirrel.", "github.com/doug-martin/goqu/", "github.com/go-jet/jet/", "github.com/georgysavva/scany/",
	"github.com/volatiletech/sqlboiler/", "github.com/aarondl/sqlboiler/", "github.com/XSAM/otelsql.",
	library + ".", library + "/pgxwatch.", library + "/sqlwatch.", library + "/rediswatch.",
}

func readStack() frame.Stack {
	var pcs [stackDepth]uintptr
	return StackOf(pcs[:runtime.Callers(ownFrames, pcs[:])])
}

// StackOf keeps the program's own frames of what runtime.Callers gives.
func StackOf(pcs []uintptr) frame.Stack {
	var stack frame.Stack
	frames := runtime.CallersFrames(pcs)
	for more := len(pcs) > 0; more && len(stack) < maxSites; {
		var f runtime.Frame
		f, more = frames.Next()
		if !slices.ContainsFunc(libraryPrefixes, func(prefix string) bool { return strings.HasPrefix(f.Function, prefix) }) {
			stack = append(stack, frame.Site{Function: f.Function, File: f.File, Line: f.Line})
		}
	}
	return slices.Clone(stack)
}
