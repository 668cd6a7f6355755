package sqlwatch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
	"github.com/poolwatch/poolwatch/poolwatch/internal/sampled"
)

// Run is started by the Watcher.
func (p *probe) Run(ctx context.Context) {
	var sampling sync.WaitGroup
	defer sampling.Wait()
	sampling.Go(func() { p.lookAtWaiters(ctx) })
	sampling.Go(func() { sampled.Every(ctx, profiler.SampleEvery, p.sampleHolders) })
	sampled.Every(ctx, sampled.Interval, p.readQueue)
}

func (p *probe) sampleHolders() {
	var holders []profiler.Sighting
	now := meter.Now()
	p.mu.Lock()
	for c := range p.conns {
		if c.path == nil {
			continue
		}
		doing, query := c.work.doing()
		holders = append(holders, profiler.Sighting{Path: c.path, Doing: doing, Query: query})
		if doing != frame.DoingServer {
			c.request.NoteQuiet(now.Since(c.progressed()))
		}
	}
	p.mu.Unlock()
	p.profiler.Sample(holders)
}

func (c *conn) progressed() meter.Instant { return max(c.since, meter.Instant(c.work.answered.Load())) }

// Cut implements frame.PoolProbe.
func (p *probe) Cut(period frame.Period) (frame.PoolFrame, []frame.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, counts := meter.Now(), &p.record.Counts
	ended := counts.Acquired + counts.Timeouts + counts.Refused
	p.countWaits(0, 0, max(0, ended-p.queue.timed))
	// Those who have left the queue may be met only in the next frame.
	p.queue.timed = min(p.queue.timed-ended, p.queue.unexplained)
	f, events := p.record.Cut(period, now)
	f.Limit = meter.Count(p.settings.Max.Or(0))

	var ages frame.Histogram
	for _, w := range p.queue.waiters {
		ages.Add(p.queue.readAt.Since(w.since))
	}
	for d := range p.dials {
		if d.path != nil {
			ages.Add(now.Since(d.began))
		}
	}
	f.Waiting = ages.Sketch()
	for c := range p.conns {
		if c.path != nil {
			f.OldestHolder = max(f.OldestHolder, now.Since(c.since))
		}
	}
	return f, events
}

// Status implements frame.PoolProbe.
func (p *probe) Status() frame.PoolStatus {
	p.db.mu.Lock()
	status := frame.PoolStatus{Name: p.name, Driver: frame.DriverSQL, Facts: frame.AllFacts, Settings: p.db.settings()}
	p.db.mu.Unlock()

	var holders, waiters []profiler.Call
	p.mu.Lock()
	at, now := time.Now(), meter.Now()
	status.Endpoint = p.endpoint
	for c := range p.conns {
		status.Conns = append(status.Conns, frame.Conn{ID: c.id, PID: c.pid, Opened: at.Add(-now.Since(c.opened)), Dial: c.dial, Uses: c.uses})
		if c.path != nil {
			holders = append(holders, c.holding(now))
		}
	}
	for d := range p.dials {
		if d.path != nil {
			waiters = append(waiters, profiler.Call{Call: frame.Call{Age: now.Since(d.began)}, Path: d.path})
		}
	}
	// A goroutine's stack does not tell how long it has waited.
	for _, w := range p.queue.stacks {
		waiters = append(waiters, slices.Repeat([]profiler.Call{{Path: w.path}}, w.callers)...)
	}
	p.mu.Unlock()

	slices.SortFunc(status.Conns, func(a, b frame.Conn) int { return cmp.Compare(a.ID, b.ID) })
	status.Callers = profiler.Callers(at, holders, waiters)
	return status
}

func (c *conn) holding(now meter.Instant) profiler.Call {
	doing, _ := c.work.doing()
	held := frame.Call{Age: now.Since(c.since), Conn: c.id, PID: c.pid, Reading: doing == frame.DoingServer, Progressed: c.progressed().Since(c.since)}
	c.request.Describe(&held)
	return profiler.Call{Call: held, Path: c.path}
}

// CutProfile implements frame.ProfilingProbe.
func (p *probe) CutProfile(period frame.Period) frame.Profile {
	var roundTrip time.Duration
	profile := p.profiler.Cut(period, func(now meter.Instant) {
		for d := range p.dials {
			if d.path != nil {
				p.profiler.Waited(d.path, d.began, now)
			}
		}
		for c := range p.conns {
			if c.path != nil {
				p.profiler.Held(c.path, c.since, now)
			}
			if quickest := c.work.cutQuickest(); quickest > 0 {
				roundTrip = min(cmp.Or(roundTrip, quickest), quickest)
			}
		}
	})
	profile.RoundTrip = roundTrip
	return profile
}

// Names implements frame.ProfilingProbe.
func (p *probe) Names() frame.Names { return p.profiler.Names() }
