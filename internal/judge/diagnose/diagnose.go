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

// detection is a finding as one evaluation sees it; the Tracker confirms it.
type detection struct {
	report.Finding
	// through is the end of the newest frame that shows it.
	through time.Time
	// certain is set when one look is proof enough.
	certain bool
}

// detect returns what troubles one instance, root cause first.
func detect(e *evidence) []*detection {
	for _, c := range inOrder {
		if !e.Facts.Has(c.needs) || c.needsExhaustion && !e.exhausted() {
			continue
		}
		found := c.check(e)
		if found == nil {
			continue
		}
		found.Cause = cmp.Or(found.Cause, c.Name)
		if found.Cause == report.CauseUnexplained && e.firstFill() {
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
// words of the instance that has had it longest.
func detectInPool(pool *report.PoolWindow) []*detection {
	var all []*detection
	fresh := pool.Fresh()
	for i := range fresh {
		e := gather(pool, &fresh[i])
		if e == nil {
			continue
		}
		for _, s := range detect(e) {
			s.PoolKey, s.Instances = pool.PoolKey, []string{e.Instance}
			s.Do, s.Avoid = cmp.Or(s.Do, Of(s.Cause).do), Of(s.Cause).avoid
			all = mergeInto(all, s)
		}
	}
	if len(all) > 1 {
		all = slices.DeleteFunc(all, func(s *detection) bool { return s.Cause == report.CauseUnexplained })
	}
	for _, s := range all {
		nameInstances(s, len(fresh))
	}
	return all
}

func mergeInto(all []*detection, s *detection) []*detection {
	i := slices.IndexFunc(all, func(other *detection) bool { return other.Cause == s.Cause })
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

func nameInstances(s *detection, reporting int) {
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
