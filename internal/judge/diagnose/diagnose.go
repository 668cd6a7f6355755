package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// A check looks for one cause, and returns nil if the evidence is not there.
type check func(*exam) *suspicion

// suspicion is a finding as one evaluation sees it; the Tracker confirms it.
type suspicion struct {
	report.Finding
	// through is the end of the newest frame that shows it.
	through time.Time
	// certain is set when one look is proof enough.
	certain bool
}

var (
	// cutOff are the ways to lose the server. Whatever else goes wrong then follows from them.
	cutOff = []check{serverLimit, deadConnections, unreachable, readOnly}
	// exhaustion explains callers who queue at a full pool. The first that fits is the cause.
	exhaustion = []check{lockContention, pausedApplication, nestedAcquire, poolerQueue, overload, idleInTransaction, slowQuery}
	// churn explains dials that should not have been needed. Exhaustion causes
	// them too, so they count only without it.
	churn = []check{lifetimeWave, cancelChurn, idleChurn, coldPool}
)

// suspect returns what troubles one instance, root cause first.
func suspect(e *exam) []*suspicion {
	if found := firstOf(cutOff, e); found != nil {
		return []*suspicion{found}
	}
	found := []*suspicion{leak(e)}
	switch {
	case found[0] != nil:
		// The queue behind a leak is no finding, unless it would be there without the leak.
		found = append(found, overloadBesideLeak(e))
	case e.exhausted():
		found[0] = cmp.Or(firstOf(exhaustion, e), firstOf(churn, e))
	default:
		found[0] = cmp.Or(nestedAcquire(e), poolerQueue(e), firstOf(churn, e), gateTooTight(e))
	}
	if found[0] == nil {
		found[0] = unexplained(e)
	}
	return slices.DeleteFunc(found, func(s *suspicion) bool {
		return s == nil || s.Cause == report.CauseUnexplained && e.firstFill()
	})
}

func firstOf(checks []check, e *exam) *suspicion {
	for _, check := range checks {
		if found := check(e); found != nil {
			return found
		}
	}
	return nil
}

// suspectPool makes one suspicion of each cause among a pool's instances, in the
// words of the instance that has had it longest.
func suspectPool(pool *report.PoolWindow) []*suspicion {
	var all []*suspicion
	fresh := pool.Fresh()
	for i := range fresh {
		e := newExam(pool, &fresh[i])
		if e == nil {
			continue
		}
		for _, s := range suspect(e) {
			s.PoolKey, s.Instances = pool.PoolKey, []string{e.Instance}
			all = mergeInto(all, s)
		}
	}
	if len(all) > 1 {
		all = slices.DeleteFunc(all, func(s *suspicion) bool { return s.Cause == report.CauseUnexplained })
	}
	for _, s := range all {
		nameInstances(s, len(fresh))
	}
	return all
}

func mergeInto(all []*suspicion, s *suspicion) []*suspicion {
	i := slices.IndexFunc(all, func(other *suspicion) bool { return other.Cause == s.Cause })
	if i < 0 {
		return append(all, s)
	}
	certain := all[i].certain || s.certain
	instances, through := slices.Concat(all[i].Instances, s.Instances), frame.Later(all[i].through, s.through)
	if s.Since.Before(all[i].Since) {
		all[i] = s
	}
	all[i].Instances, all[i].through, all[i].certain = instances, through, certain
	return all
}

// namedInstances is the most that a finding's evidence lists.
const namedInstances = 5

func nameInstances(s *suspicion, reporting int) {
	switch n := len(s.Instances); {
	case reporting == 1:
	case n == 1:
		s.Summary = fmt.Sprintf("on %s alone, %s", s.Instances[0], s.Summary)
		s.Evidence = append(s.Evidence, fmt.Sprintf("Only %s has this trouble, of %d instances.", s.Instances[0], reporting))
	case n <= namedInstances:
		s.Evidence = append(s.Evidence, fmt.Sprintf("%d of %d instances have this trouble: %s. The figures are for one.", n, reporting, strings.Join(s.Instances, ", ")))
	default:
		s.Evidence = append(s.Evidence, fmt.Sprintf("%d of %d instances have this trouble. The figures are for one.", n, reporting))
	}
}
