package diagnose

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
)

var applicationActivities = []frame.Activity{frame.DoingIdleInTransaction, frame.DoingIdle, frame.DoingReadingRows}

// turnover is the share of a path's connections that ended holds must account for, to show that they do come back.
const turnover = 0.4

// slowInApplication returns the path whose callers keep their connections while they do something
// else, if that fills the pool. They must be seen to go on: a leak, or a nested acquire, looks the same at first.
func (e *evidence) slowInApplication() (culprit, bool) {
	x := e.excess()
	// Only a profile can rule out a nested acquire that is already over.
	if !x.mostly(x.by.inApplication()) || !x.profiled && e.newest.End.After(e.trouble.End) {
		return culprit{}, false
	}
	c := x.greatest(byPath, applicationActivities...)
	p := c.top.path
	// Less than this is a process that is short of processor, as any is under a flood.
	long := p.held.inApplication() >= longInApplication.Seconds()/2*p.releases
	ends := p.ended >= turnover*p.held.sum()
	return c, long && x.matters(c.connections/oneCulprit) && (ends || e.atWork(p.key)) && !e.mayBeNested()
}

// atWork reports whether most of a path's holders belong to a request that is under way, or still exchange something with the server.
func (e *evidence) atWork(key pathKey) bool {
	var working, all int
	for _, group := range e.Callers.Holders {
		if keyOf(group.Path()) != key {
			continue
		}
		for _, c := range group.Calls {
			all++
			if c.Live || c.Progressed >= max(c.Age/2, frame.FrameLength) {
				working++
			}
		}
	}
	return working > all/2
}

// holderOf is a row's path or, from a source that has holders and no profile, that of the most holders.
func (e *evidence) holderOf(row frame.RowKey) frame.Path {
	if u := e.usage(); u.profiled {
		return u.names.Paths[row.Path]
	}
	if len(e.Callers.Holders) == 0 {
		return frame.Path{}
	}
	return slices.MaxFunc(e.Callers.Holders, func(a, b frame.CallGroup) int { return len(a.Calls) - len(b.Calls) }).Path()
}

// sayHolder starts a sentence with whoever holds.
func (e *evidence) sayHolder(p frame.Path) string {
	if p.Route == "" && len(p.Stack) == 0 {
		return "the application"
	}
	return e.titles().Of(p)
}
