package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// detection is a finding as one evaluation sees it; the Tracker confirms it.
type detection struct {
	report.Finding
	// through is the end of the newest frame that shows it.
	through time.Time
	// certain is set when one look is proof enough.
	certain bool
	// weak is set when it may as well be what is left of another cause, or of a start.
	weak bool
	// harm says how its callers fare, if they are harmed.
	harm string
	// alone is set when the other instances differ from this one by more than chance.
	alone bool
	// idler is the call site that it blames for connections held idle, if it blames one.
	idler string
}

// detect returns what troubles one instance, root cause first.
func detect(e *evidence) []*detection {
	for _, c := range inOrder {
		troubled := !c.needsExhaustion || e.exhausted() || c.orCancellations && e.cancelling()
		if !e.Facts.Has(c.needs) || !troubled {
			continue
		}
		found := c.check(e)
		if found == nil {
			continue
		}
		found.Cause = cmp.Or(found.Cause, c.Name)
		found.weak = found.weak || c.needsExhaustion && e.usage().collapsed()
		if (found.Cause == report.CauseUnexplained || found.weak) && e.firstFill() {
			return nil
		}
		if c.secondCause != nil {
			if second := c.secondCause(e); second != nil {
				return []*detection{found, second}
			}
		}
		return []*detection{found}
	}
	return nil
}

// detectInPool makes one detection of each cause among a pool's instances, in the
// words of the instance that has had it longest. It also reports whether any check had to run.
func detectInPool(pool *report.PoolWindow, own, pooler *baseline) (all []*detection, checked bool) {
	var eventful, full []*evidence
	fresh := pool.Fresh()
	for i := range fresh {
		if e := gather(pool, &fresh[i], own); e != nil {
			e.pooler, eventful = pooler, append(eventful, e)
			if e.exhausted() {
				full = append(full, e)
			}
		}
	}
	if len(eventful) == 0 {
		return nil, false
	}
	shareUsage(full)
	for _, e := range eventful {
		e.peerExhausted = slices.ContainsFunc(full, func(peer *evidence) bool { return peer != e })
		for _, s := range detect(e) {
			s.alone = len(fresh) > 1 && e.standsOut(s.Since, eventful)
			s.PoolKey, s.Instances = pool.PoolKey, []string{e.Instance}
			s.Do, s.Avoid = cmp.Or(s.Do, Of(s.Cause).do), Of(s.Cause).avoid
			all = mergeInto(all, s)
		}
	}
	if len(all) > 1 {
		all = slices.DeleteFunc(all, func(s *detection) bool { return s.Cause == report.CauseUnexplained })
	}
	for _, s := range all {
		s.Worded = s.through
		nameInstances(s, len(fresh))
	}
	return all, true
}

func mergeInto(all []*detection, s *detection) []*detection {
	i := slices.IndexFunc(all, func(other *detection) bool { return other.Cause == s.Cause })
	if i < 0 {
		return append(all, s)
	}
	certain, weak := all[i].certain || s.certain, all[i].weak && s.weak
	instances, through := slices.Concat(all[i].Instances, s.Instances), frame.Later(all[i].through, s.through)
	if s.Since.Before(all[i].Since) {
		all[i] = s
	}
	all[i].Instances, all[i].through = instances, through
	all[i].certain, all[i].weak = certain, weak
	return all
}

// standsOut reports whether all of the instance's peers are clearly well. With the same load one pool always fills first.
func (e *evidence) standsOut(since time.Time, eventful []*evidence) bool {
	if !e.harmed() {
		// Such signs come one at a time, so the peers get some seconds to show theirs.
		return len(eventful) == 1 && e.newest.End.Sub(since) >= recentSpan
	}
	mine := e.trouble
	return !slices.ContainsFunc(e.pool.Fresh(), func(peer report.InstanceWindow) bool {
		theirs := merge(peer.Recent(mine.Span))
		fewer := float64(theirs.Attempts)+3*math.Sqrt(float64(mine.Attempts+theirs.Attempts)) < float64(mine.Attempts)/moreArrivals
		quicker := theirs.Released >= fewestHolds && longHold*e.hold(theirs) < e.hold(mine)
		alike := theirs.Harm.Hurts() || min(theirs.Lag, mine.Lag) >= pausedLag || !fewer && !quicker
		return peer.Instance != e.Instance && alike
	})
}

// namedInstances is the most that a finding's evidence lists.
const namedInstances = 5

func nameInstances(s *detection, reporting int) {
	switch n := len(s.Instances); {
	case n == 1 && !s.alone:
	case n == 1:
		s.Summary = fmt.Sprintf("on %s alone, %s", s.Instances[0], s.Summary)
		s.Evidence = append(s.Evidence, fmt.Sprintf("Only %s has this trouble, of %d instances.", s.Instances[0], reporting))
	case n <= namedInstances:
		s.Evidence = append(s.Evidence, fmt.Sprintf("%d of %d instances have this trouble: %s.", n, reporting, strings.Join(s.Instances, ", ")))
	default:
		s.Evidence = append(s.Evidence, fmt.Sprintf("%d of %d instances have this trouble.", n, reporting))
	}
}
