package diagnose

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// recentSpan is how much of the past the checks read, if the source is fine enough.
	recentSpan = 3 * time.Second
	// troubleSpan is the part of an episode that describes it now.
	troubleSpan = 2 * time.Second
	// backlogSpan is how long after a burst its callers may still queue.
	backlogSpan = 30 * time.Second
	// episodeGap is the longest calm inside one episode of harm.
	episodeGap = time.Second
	// lastingHarm is the least harm worth explaining: a hiccup of the machine is shorter.
	lastingHarm = 750 * time.Millisecond
)

// evidence is one instance's window, with what several checks derive from it.
type evidence struct {
	*report.InstanceWindow
	pool   *report.PoolWindow
	budget time.Duration
	// recent is the frames of the last recentSpan, and recentSum their sum.
	newest    *frame.PoolFrame
	recent    []frame.PoolFrame
	recentSum frame.PoolFrame

	// episode is the frames of the harm that goes on, if any does; it starts at
	// Frames[onset]. harmedFor is the time of those in it that were harmed.
	episode   []frame.PoolFrame
	onset     int
	harmedFor time.Duration
	// trouble sums up the episode's last troubleSpan; without an episode it is recentSum.
	trouble frame.PoolFrame

	// peerExhausted is set if callers queue at another instance's full pool.
	peerExhausted bool

	baseline *baseline
	// pooler is the baseline of the pool's pooler, if it has one.
	pooler   *baseline
	usage    func() *usage
	excess   func() *excess
	sessions func() sessions
	titles   func() *frame.Titles
}

// gather returns nil for an instance in which nothing has happened that a check could find.
func gather(pool *report.PoolWindow, in *report.InstanceWindow, b *baseline) *evidence {
	glance := evidence{InstanceWindow: in, pool: pool, baseline: b, budget: pool.WaitBudget, newest: &in.Frames[len(in.Frames)-1]}
	glance.recent = in.Recent(max(recentSpan, 3*in.Resolution))
	glance.findEpisode()
	if !in.Facts.Has(frame.FactConnections) || glance.uneventful() {
		return nil
	}
	// Only the copy goes to the heap.
	e := new(glance)
	e.recentSum = merge(e.recent)
	e.trouble = e.recentSum
	if e.harmed() {
		end := e.episode[len(e.episode)-1].End
		e.trouble = merge(frame.Between(e.episode, end.Add(-max(troubleSpan, in.Resolution)), end))
	}
	e.sessions = sync.OnceValue(e.joinSessions)
	e.titles = sync.OnceValue(func() *frame.Titles { return titlesOf(pool) })
	shareUsage([]*evidence{e})
	return e
}

// shareUsage has the instances judged by where their connections go together.
func shareUsage(instances []*evidence) {
	usage := sync.OnceValue(func() *usage { return usageOf(instances) })
	excess := sync.OnceValue(func() *excess { return usage().excess() })
	for _, e := range instances {
		e.usage, e.excess, e.titles = usage, excess, instances[0].titles
	}
}

func (e *evidence) usual() *usual { return e.baseline.summary() }

// wholeTrouble is the episode, as far back as a burst may have left its queue, with the frame before it. Without an episode it is recent.
func (e *evidence) wholeTrouble() []frame.PoolFrame {
	if !e.harmed() {
		return e.recent
	}
	from := frame.Later(e.episode[0].Start().Add(-frame.FrameLength), e.trouble.End.Add(-max(backlogSpan, e.Resolution)))
	return frame.Between(e.Frames, from, e.trouble.End)
}

// profilesIn returns those of a period. The view's are ahead of a scraped source's frames.
func (e *evidence) profilesIn(p frame.Period) []frame.Profile {
	if e.Facts.Has(frame.FactProfile) {
		return frame.Between(e.Profiles, p.Start(), p.End)
	}
	return frame.Between(e.Profiles, p.End.Add(-min(p.Span, troubleSpan)), p.End.Add(e.Resolution))
}

// uneventful spares a healthy fleet the cost of the checks.
func (e *evidence) uneventful() bool {
	if e.harmed() || e.pool.Pooler != nil || e.mayLeak() || len(e.refusedLogins()) > 0 || !e.Faultless && e.refusedWrites().Span > 0 {
		return false
	}
	for i := range e.recent {
		if f := &e.recent[i]; f.Opened.Sum()+f.Closed.Sum()+f.DialsFailed > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(e.Gates, func(g frame.GateFeed) bool {
		return len(g.Frames) > 0 && g.Frames[len(g.Frames)-1].Rejected() > 0
	})
}

func (e *evidence) findEpisode() {
	var end int
	e.onset, end, e.harmedFor = frame.LastEpisode(e.Frames, e.newest.End, episodeGap, func(f *frame.PoolFrame) bool { return f.Harm.Hurts() })
	e.episode = e.Frames[e.onset:end]
}

func (e *evidence) harmed() bool { return len(e.episode) > 0 }

// exhausted reports whether callers have been queueing at a full pool for long enough to ask why.
// One that is full only now and then counts too, if its callers' long waits were for others to finish and not for dials.
func (e *evidence) exhausted() bool {
	queued := e.trouble.QueueWait.Above(e.budget)
	return e.harmedFor >= lastingHarm && (e.trouble.IsFull() || e.trouble.Full >= e.budget && 2*queued > e.trouble.Harm.Late)
}

// size is the pool's maximum or, where it has none, the most that it has had lately.
func (e *evidence) size() float64 { return float64(max(e.newest.Limit, e.recentSum.Total.Max, 1)) }

// coarse reports whether a whole incident can fit between two readings.
func (e *evidence) coarse() bool { return e.Resolution > troubleSpan }

// hold is how long a connection is kept during f. By Little's law it counts
// the holds that have not ended, and so grows during a stall. It is 0 if unknown.
func (e *evidence) hold(f frame.PoolFrame) time.Duration {
	if !e.Facts.Has(frame.FactHold) {
		return 0
	}
	if e.coarse() && f.Released > 0 {
		return f.Hold.Mean()
	}
	return time.Duration(float64(f.Active.Mean) * float64(f.Span) / float64(max(f.Released, 1)))
}

// found starts a detection about the present episode or, without one, the recent frames.
func (e *evidence) found(f report.Finding) *detection {
	return e.foundIn(f, e.trouble)
}

// foundIn tells of the harm in the frames that the finding speaks of.
func (e *evidence) foundIn(f report.Finding, worst frame.PoolFrame) *detection {
	s := &detection{Finding: f, through: e.newest.End}
	if s.Since.IsZero() {
		s.Since = e.recent[0].Start()
	}
	if e.harmed() {
		s.through = e.trouble.End
		if f.Since.IsZero() || e.episode[0].Start().Before(f.Since) {
			s.Since = e.episode[0].Start()
		}
		s.harm = e.sayHarm(worst)
		s.Evidence = append(s.Evidence, s.harm)
	}
	return s
}

// firstRecent returns the start of the first recent frame that shows something.
func (e *evidence) firstRecent(shows func(frame.PoolFrame) bool) time.Time {
	return e.recent[max(0, slices.IndexFunc(e.recent, shows))].Start()
}

func (e *evidence) sayHarm(f frame.PoolFrame) string {
	text := fmt.Sprintf("The longest wait was %s, against a budget of %s", say(f.LongestWait()), say(e.budget))
	if f.Waiters.Max > 0 {
		text += fmt.Sprintf("; up to %s queued", words.Count(f.Waiters.Max, "caller"))
	}
	if failed := f.Timeouts + f.Refused; failed > 0 {
		text += fmt.Sprintf("; %s a second got no connection", words.Number(f.Rate(failed)))
	}
	return text + "."
}

func merge(frames []frame.PoolFrame) frame.PoolFrame {
	return frame.MergePoolFrames(frame.OverTime, frames)
}

func scale(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }
