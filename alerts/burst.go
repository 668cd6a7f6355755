package alerts

import (
	"cmp"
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
	bad, all     int64
	instances    map[string]bool
	// clipped is set if it may have begun before the frames that were looked at.
	clipped bool
}

// moment is one step of time, over all instances.
type moment struct {
	frame.Period
	bad, all  int64
	instances []string
}

// find returns the latest run that counts, or else one still going on, or nil.
func (b burst) find(p poolView, describe func(run) string) *trouble {
	step := p.Step()
	slack := max(b.gap, step)
	from := p.Now.Add(-p.lookback() - b.least - slack)
	var goingOn *trouble
	for moments := b.badMoments(p, from, step); len(moments) > 0; {
		until := moments[len(moments)-1].End
		first, _, lasted := frame.LastEpisode(moments, until, slack, func(*moment) bool { return true })
		r := runOf(moments[first:])
		r.clipped = !r.since.After(from)
		if lasted >= b.least && r.bad >= b.fewest {
			return r.trouble(0, describe)
		}
		if goingOn == nil && p.Now.Sub(until) <= slack+step {
			goingOn = r.trouble(never, describe)
		}
		moments = moments[:first]
	}
	return goingOn
}

// badMoments returns those after from, oldest first.
func (b burst) badMoments(p poolView, from time.Time, step time.Duration) (moments []moment) {
	bySlot := map[int64]*moment{}
	for in, i := range p.framesAfter(from) {
		bad := b.bad(in, i)
		if bad == 0 {
			continue
		}
		slot := in.Frames[i].Slot(step)
		m := cmp.Or(bySlot[slot], &moment{})
		m.Period = frame.Period{End: frame.Later(m.End, in.Frames[i].End), Span: step}
		m.bad += bad
		m.instances = append(m.instances, in.Instance)
		bySlot[slot] = m
	}
	if len(bySlot) == 0 {
		return nil
	}
	for in, i := range p.framesAfter(from) {
		if m := bySlot[in.Frames[i].Slot(step)]; m != nil {
			m.all += b.all(in, i)
		}
	}
	for _, slot := range slices.Sorted(maps.Keys(bySlot)) {
		if m := bySlot[slot]; float64(m.bad) > b.share*float64(m.all) {
			moments = append(moments, *m)
		}
	}
	return moments
}

func runOf(moments []moment) run {
	r := run{since: moments[0].Start(), until: moments[len(moments)-1].End, instances: map[string]bool{}}
	for _, m := range moments {
		r.bad += m.bad
		r.all += max(m.all, m.bad)
		for _, name := range m.instances {
			r.instances[name] = true
		}
	}
	return r
}

func (r run) trouble(mustLast time.Duration, describe func(run) string) *trouble {
	return &trouble{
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
