package rediswatch

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/permits"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
	"github.com/poolwatch/poolwatch/poolwatch/internal/sampled"
)

const facts = frame.FactConnections | frame.FactWaiters | frame.FactWaiterAges | frame.FactAttempts | frame.FactWait | frame.FactHold |
	frame.FactDial | frame.FactDialFailures | frame.FactTimeouts | frame.FactOpens | frame.FactCloses | frame.FactHolders | frame.FactProfile

// Watch has w record rdb's pool under name, until either is closed. rdb is a
// *redis.Client, which includes a failover client, a *redis.ClusterClient or a
// *redis.Ring. The only command that the probe ever causes is a cluster's
// look-up of its nodes, at the start and once a minute. Call it before making
// copies of the client, as WithTimeout does: those keep the hooks that it had.
func Watch(w *poolwatch.Watcher, name string, rdb redis.UniversalClient) error {
	if w == nil {
		return fmt.Errorf("rediswatch: pool %q: the Watcher is nil; make one with poolwatch.New", name)
	}
	topology, err := topologyOf(rdb)
	if err != nil {
		return fmt.Errorf("rediswatch: pool %q: %w", name, err)
	}
	p := &probe{name: name, topology: topology, nodes: map[*redis.Client]*node{}, record: meter.NewRecord()}
	p.profiler = profiler.New(&p.mu, frame.ServerRedis)
	if err := w.AddPool(p); err != nil {
		return err
	}
	p.sample()
	return nil
}

type probe struct {
	name string
	topology
	holders  *permits.Holders
	profiler *profiler.Profiler

	mu     sync.Mutex
	nodes  map[*redis.Client]*node
	record meter.Record
	// closes counts since Watch. With the connections that are open, it gives the opens.
	closes  int64
	balance sampled.Balance
	// counted is how many of the callers to come out of the pool were counted as they joined its queue.
	counted int64
}

// UseHolders is called by the Watcher, before any hook is added.
func (p *probe) UseHolders(h *permits.Holders) { p.holders = h }

// Run is started by the Watcher.
func (p *probe) Run(ctx context.Context) {
	defer p.keepNodes(nil)
	var sampling sync.WaitGroup
	defer sampling.Wait()
	if c, ok := p.topology.(*cluster); ok {
		sampling.Go(func() { c.follow(ctx) })
	}
	sampling.Go(func() { sampled.Every(ctx, profiler.SampleEvery, p.sampleHolders) })
	sampled.Every(ctx, sampled.Interval, p.sample)
}

func (p *probe) keepNodes(clients []*redis.Client) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c, n := range p.nodes {
		if !slices.Contains(clients, c) {
			n.left.Store(true)
			delete(p.nodes, c)
		}
	}
	for _, c := range clients {
		if p.nodes[c] == nil {
			p.nodes[c] = &node{probe: p, client: c, last: *c.PoolStats()}
			c.AddHook(p.nodes[c])
		}
	}
}

func (p *probe) sample() {
	p.keepNodes(p.clients())
	p.mu.Lock()
	defer p.mu.Unlock()
	var sum meter.Reading
	now := meter.Now()
	for _, n := range p.nodes {
		r := n.sample(now)
		sum = meter.Reading{Idle: sum.Idle + r.Idle, Active: sum.Active + r.Active, Waiters: sum.Waiters + r.Waiters, Full: sum.Full || r.Full}
	}
	p.record.Gauges.Set(now, sum)
	p.balance.Set(int64(sum.Idle+sum.Active) + p.closes)
}

// eachCall takes the lock to be held.
func (p *probe) eachCall(visit func(*call)) {
	for _, n := range p.nodes {
		for c := range callsIn(&n.holding) {
			visit(c)
		}
		for c := range callsIn(&n.waiting) {
			visit(c)
		}
	}
}

func (p *probe) sampleHolders() {
	var holders []profiler.Sighting
	p.mu.Lock()
	for _, n := range p.nodes {
		for c := range callsIn(&n.holding) {
			holders = append(holders, profiler.Sighting{Path: c.path, Doing: frame.DoingServer, Query: strings.ToUpper(c.name)})
		}
	}
	p.mu.Unlock()
	p.profiler.Sample(holders)
}

// Cut implements frame.PoolProbe.
func (p *probe) Cut(period frame.Period) (frame.PoolFrame, []frame.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, waits := meter.Now(), p.record.Counts.Wait
	f, events := p.record.Cut(period, now)
	// A failure may be seen just before the reading that counts its caller as served.
	p.record.Counts.Acquired, f.Acquired = min(0, f.Acquired), max(0, f.Acquired)
	ended := f.Acquired + f.Timeouts + f.Refused
	f.Wait, f.Attempts = waits, max(0, ended+int64(f.Waiters.Last)-p.counted)
	p.counted += f.Attempts - ended

	opened, closed := p.balance.Cut()
	f.Opened[frame.OpenUnknown] = opened
	f.Closed[frame.CloseUnknown] += closed
	for _, n := range p.nodes {
		f.Limit += meter.Count(n.limit())
	}
	var ages frame.Histogram
	p.eachCall(func(c *call) {
		if c.holds {
			f.OldestHolder = max(f.OldestHolder, now.Since(c.heldSince))
		} else {
			ages.Add(now.Since(c.began))
		}
	})
	f.Waiting = ages.Sketch()
	return f, events
}

// CutProfile implements frame.ProfilingProbe.
func (p *probe) CutProfile(period frame.Period) frame.Profile {
	return p.profiler.Cut(period, func(now meter.Instant) {
		p.eachCall(func(c *call) {
			if c.holds {
				p.profiler.Held(c.path, c.heldSince, now)
			} else {
				p.profiler.Waited(c.path, c.began, now)
			}
		})
	})
}

// Names implements frame.ProfilingProbe.
func (p *probe) Names() frame.Names { return p.profiler.Names() }

func (p *probe) callers() frame.Callers {
	var holders, waiters []profiler.Call
	p.mu.Lock()
	at, now := time.Now(), meter.Now()
	p.eachCall(func(c *call) {
		if c.holds {
			holders = append(holders, profiler.Call{Call: frame.Call{Age: now.Since(c.heldSince), Reading: true}, Path: c.path})
		} else {
			waiters = append(waiters, profiler.Call{Call: frame.Call{Age: now.Since(c.began)}, Path: c.path})
		}
	})
	p.mu.Unlock()
	return profiler.Callers(at, holders, waiters)
}

// Status implements frame.PoolProbe.
func (p *probe) Status() frame.PoolStatus {
	status := frame.PoolStatus{Name: p.name, Driver: frame.DriverRedis, Facts: facts, Endpoint: frame.Endpoint{Kind: frame.ServerRedis}, Callers: p.callers()}
	p.mu.Lock()
	defer p.mu.Unlock()
	var limit, minIdle int
	for _, n := range p.nodes {
		opts := n.client.Options()
		limit += n.limit()
		minIdle += opts.MinIdleConns
		// All nodes share their timers. The lowest address stands for them.
		if status.Endpoint.Address == "" || opts.Addr < status.Endpoint.Address {
			status.Endpoint = frame.Endpoint{Kind: frame.ServerRedis, Address: opts.Addr, Database: strconv.Itoa(opts.DB), Role: opts.Username}
			status.Settings = timers(opts)
		}
	}
	status.Settings.Max, status.Settings.MinIdle = frame.KnownIf(limit > 0, limit), frame.KnownIf(limit > 0, minIdle)
	if len(p.nodes) > 1 {
		status.Settings.Nodes = len(p.nodes)
	}
	return status
}

// timers reads go-redis's settings, in which a negative value means off.
func timers(opts *redis.Options) frame.Settings {
	return frame.Settings{
		MaxLifetime:    frame.Known(max(0, opts.ConnMaxLifetime)),
		LifetimeJitter: frame.Known(max(0, opts.ConnMaxLifetimeJitter)),
		IdleTimeout:    frame.Known(max(0, opts.ConnMaxIdleTime)),
		AcquireTimeout: frame.Known(max(0, opts.PoolTimeout)),
		Keepalive:      frame.Known(time.Duration(0)),
	}
}
