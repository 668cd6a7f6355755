package rediswatch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/sampled"
)

const facts = frame.FactConnections | frame.FactWaiters | frame.FactAttempts | frame.FactWait |
	frame.FactTimeouts | frame.FactOpens | frame.FactCloses

// Watch has w record rdb's pool under name, until either is closed. rdb is a
// *redis.Client, which includes a failover client, a *redis.ClusterClient or a
// *redis.Ring. The only command that the probe ever causes is a cluster's
// look-up of its nodes, at the start and once a minute.
func Watch(w *poolwatch.Watcher, name string, rdb redis.UniversalClient) error {
	if w == nil {
		return fmt.Errorf("rediswatch: pool %q: the Watcher is nil; make one with poolwatch.New", name)
	}
	topology, err := topologyOf(rdb)
	if err != nil {
		return fmt.Errorf("rediswatch: pool %q: %w", name, err)
	}
	p := &probe{name: name, topology: topology, nodes: map[*redis.Client]*node{}, gauges: meter.NewGauges()}
	p.sample()
	return w.AddPool(p)
}

type probe struct {
	name string
	topology

	mu      sync.Mutex
	nodes   map[*redis.Client]*node
	counts  frame.PoolFrame
	counted int64 // closes since Watch
	gauges  meter.Gauges
	balance sampled.Balance
}

// Run is started by the Watcher.
func (p *probe) Run(ctx context.Context) {
	var following sync.WaitGroup
	defer following.Wait()
	if c, ok := p.topology.(*cluster); ok {
		following.Go(func() { c.follow(ctx) })
	}
	sampled.Every(ctx, sampled.Interval, p.sample)
}

func (p *probe) sample() {
	clients := p.clients()
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.nodes, func(c *redis.Client, _ *node) bool { return !slices.Contains(clients, c) })
	for _, c := range clients {
		if p.nodes[c] == nil {
			p.nodes[c] = &node{client: c, last: *c.PoolStats()}
		}
	}

	var sum meter.Reading
	now, closedBefore := meter.Now(), p.counts.Closed[frame.CloseUnknown]
	for _, n := range p.nodes {
		r := n.sample(now, &p.counts)
		sum = meter.Reading{Idle: sum.Idle + r.Idle, Active: sum.Active + r.Active, Waiters: sum.Waiters + r.Waiters, Full: sum.Full || r.Full}
	}
	p.gauges.Set(now, sum)
	p.counted += p.counts.Closed[frame.CloseUnknown] - closedBefore
	p.balance.Set(int64(sum.Idle+sum.Active) + p.counted)
}

// Cut implements frame.PoolProbe.
func (p *probe) Cut(period frame.Period) (frame.PoolFrame, []frame.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f, now := p.counts, meter.Now()
	p.counts = frame.PoolFrame{}
	f.Period, f.Attempts = period, f.Acquired+f.Timeouts
	p.gauges.Cut(now, &f)
	opened, closed := p.balance.Cut()
	f.Opened[frame.OpenUnknown] = opened
	f.Closed[frame.CloseUnknown] += closed
	for _, n := range p.nodes {
		f.Limit += meter.Count(n.limit())
		f.Waiting = frame.MergeSketches(f.Waiting, n.stall.Ages(now))
	}
	return f, nil
}

// Status implements frame.PoolProbe.
func (p *probe) Status() frame.PoolStatus {
	status := frame.PoolStatus{Name: p.name, Driver: frame.DriverRedis, Facts: facts, Endpoint: frame.Endpoint{Kind: frame.ServerRedis}}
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
