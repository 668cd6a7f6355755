package alerts

import (
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// burst describes harm that is counted frame by frame over a whole service.
//
// It is looked for in the past as well as the present, so that it is found when
// frames come late or in a batch, and found again after the dashboard restarts.
type burst struct {
	// bad counts what went wrong in an instance's i'th frame, and all what could have.
	bad, all func(in *report.InstanceWindow, i int) int64
	// A moment is bad when bad is more than share of all.
	share float64
	// Bad moments no more than gap apart are one run, which counts once they add
	// up to least, and their bad to fewest.
	gap, least time.Duration
	fewest     int64
}

// run is one stretch of bad moments.
type run struct {
	since, until time.Time
	lasted       time.Duration
	bad, all     int64
	instances    map[string]bool
	// clipped is set if it may have begun before the frames that were looked at.
	clipped bool
}

// moment is one step of time, over all instances.
type moment struct {
	end       time.Time
	bad, all  int64
	instances []string
}

// find returns the latest run that counts, or else one still going on, or nil.
func (b burst) find(p poolView, describe func(run) string) *harm {
	step := frame.FrameLength
	for i := range p.Instances {
		step = max(step, p.Instances[i].Resolution)
	}
	slack := max(b.gap, step)
	from := p.Now.Add(-p.lookback() - b.least - slack)
	runs := b.runs(b.moments(p, from, step), step, slack)
	if len(runs) > 0 {
		runs[0].clipped = !runs[0].since.After(from)
	}

	for _, r := range slices.Backward(runs) {
		if r.lasted >= b.least && r.bad >= b.fewest {
			return r.harm(0, describe)
		}
	}
	if n := len(runs); n > 0 && p.Now.Sub(runs[n-1].until) <= slack+step {
		return runs[n-1].harm(never, describe)
	}
	return nil
}

// moments returns those after from in which anything went wrong, oldest first.
func (b burst) moments(p poolView, from time.Time, step time.Duration) []*moment {
	bySlot := map[int64]*moment{}
	slotOf := func(end time.Time) int64 { return (end.UnixNano() - 1) / int64(step) }
	for in, i := range p.framesAfter(from) {
		bad := b.bad(in, i)
		if bad == 0 {
			continue
		}
		end := in.Frames[i].End
		m := bySlot[slotOf(end)]
		if m == nil {
			m = &moment{}
			bySlot[slotOf(end)] = m
		}
		m.end, m.bad, m.instances = frame.Later(m.end, end), m.bad+bad, append(m.instances, in.Instance)
	}
	if len(bySlot) == 0 {
		return nil
	}
	for in, i := range p.framesAfter(from) {
		if m := bySlot[slotOf(in.Frames[i].End)]; m != nil {
			m.all += b.all(in, i)
		}
	}
	return slices.SortedFunc(maps.Values(bySlot), func(a, b *moment) int { return a.end.Compare(b.end) })
}

func (b burst) runs(moments []*moment, step, slack time.Duration) []run {
	var runs []run
	for _, m := range moments {
		if float64(m.bad) <= b.share*float64(m.all) {
			continue
		}
		start := m.end.Add(-step)
		if len(runs) == 0 || start.Sub(runs[len(runs)-1].until) > slack {
			runs = append(runs, run{since: start, instances: map[string]bool{}})
		}
		r := &runs[len(runs)-1]
		r.until, r.lasted, r.bad, r.all = m.end, r.lasted+step, r.bad+m.bad, r.all+max(m.all, m.bad)
		for _, name := range m.instances {
			r.instances[name] = true
		}
	}
	return runs
}

func (r run) harm(mustLast time.Duration, describe func(run) string) *harm {
	return &harm{
		since: r.since, until: r.until, mustLast: mustLast,
		description: describe(r), instances: slices.Sorted(maps.Keys(r.instances)),
	}
}

func (r run) share() string { return words.Share(float64(r.bad) / float64(r.all)) }

func (r run) span() string {
	if r.clipped {
		return "at least " + words.Duration(r.until.Sub(r.since))
	}
	return words.Duration(r.until.Sub(r.since))
}
