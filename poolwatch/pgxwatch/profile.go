package pgxwatch

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
	"github.com/poolwatch/poolwatch/poolwatch/internal/sampled"
)

// work is what a connection's holder has asked of it. It has a lock of its own, so that queries share none.
type work struct {
	mu                    sync.Mutex
	query                 string
	inCall, inTransaction bool
}

func (c *conn) setWork(change func(*work)) {
	c.work.mu.Lock()
	change(&c.work)
	c.work.mu.Unlock()
	c.socket.asked.Store(false)
}

// progressed is when a held connection was taken, or last exchanged anything with the server.
func (c *conn) progressed() meter.Instant {
	return max(c.heldSince, meter.Instant(c.socket.used.Load()))
}

// sighting says what a held connection is doing.
func (c *conn) sighting() profiler.Sighting {
	c.work.mu.Lock()
	defer c.work.mu.Unlock()
	s := profiler.Sighting{Path: c.holder.path, Doing: frame.DoingIdle, Query: c.work.query}
	switch {
	case c.socket.awaitsAnswer(), c.work.inCall && !c.socket.asked.Load():
		s.Doing = frame.DoingServer
	case c.work.inCall:
		s.Doing = frame.DoingReadingRows
	case c.work.inTransaction:
		s.Doing = frame.DoingIdleInTransaction
	}
	return s
}

func (p *probe) sampleHolders(ctx context.Context) {
	var holders []profiler.Sighting
	sampled.Every(ctx, profiler.SampleEvery, func() {
		now := meter.Now()
		p.mu.Lock()
		for _, c := range p.conns {
			if c.holder == nil {
				continue
			}
			holders = append(holders, c.sighting())
			if !c.socket.reading.Load() {
				c.holder.NoteQuiet(now.Since(c.progressed()))
			}
		}
		p.mu.Unlock()
		p.profiler.Sample(holders)
		clear(holders)
		holders = holders[:0]
	})
}

// CutProfile implements frame.ProfilingProbe.
func (p *probe) CutProfile(period frame.Period) frame.Profile {
	var roundTrip time.Duration
	profile := p.profiler.Cut(period, func(now meter.Instant) {
		for a := range p.acquires.oldest(p.acquires.size) {
			p.profiler.Waited(a.path, a.began, now)
		}
		for _, c := range p.conns {
			if c.holder != nil {
				p.profiler.Held(c.holder.path, c.heldSince, now)
			}
			if quickest := c.socket.cutRoundTrip(); quickest > 0 && c.state != stateOpening {
				roundTrip = min(cmp.Or(roundTrip, quickest), quickest)
			}
		}
	})
	profile.RoundTrip = roundTrip
	return profile
}

// Names implements frame.ProfilingProbe.
func (p *probe) Names() frame.Names { return p.profiler.Names() }
