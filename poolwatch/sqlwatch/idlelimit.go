package sqlwatch

import "github.com/poolwatch/poolwatch/internal/frame"

const (
	// sightings is how often the idle count must top out at one value, just
	// after closes at the limit, for that value to be taken as the limit.
	sightings = 5
	// evidenceLife is how many such readings a top value outlives unseen, in
	// case the owner has lowered the limit.
	evidenceLife = 500
)

// idleLimit finds SetMaxIdleConns, which a DB does not tell. The idle count
// never exceeds the limit, and equals it whenever a release closes a connection.
// A pool that never reaches its limit keeps it unknown.
type idleLimit struct {
	value             frame.Maybe[int]
	top, seen, unseen int
}

func (l *idleLimit) see(idle, inUse, size int, closedAtLimit bool) {
	if idle > l.value.Or(idle) {
		l.value = frame.Maybe[int]{}
	}
	if idle > l.top || l.unseen > evidenceLife {
		l.top, l.seen, l.unseen = idle, 0, 0
	}
	switch {
	case size > 0 && idle == size:
		l.value = frame.Known(size) // A DB cuts the limit down to its maximum.
	case !closedAtLimit:
	case idle < l.top:
		l.unseen++
	default:
		// With nothing in use, all that was idle at the close is idle again.
		l.seen++
		l.unseen = 0
		if l.seen >= sightings || inUse == 0 {
			l.value = frame.Known(l.top)
		}
	}
}
