package seckill_test

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

const (
	crowdLanes = 6
	// crowdPace leaves the servers most of a small machine.
	crowdPace = 30 * time.Millisecond
	// A wave is admitted at a time, so that no test sells out before its fault
	// however slowly it runs. crowdStock lasts for four.
	waveEachLane = 20
	crowdStock   = 500
)

// crowd is buyers who keep coming. Each clicks twice and asks for the result, at
// one instance after another. When no newcomer is admitted, earlier buyers return.
type crowd struct {
	*rig
	admitted atomic.Int64 // to each lane
	leave    func()
}

// startCrowd returns when the sale is under way.
func (r *rig) startCrowd(instances ...instance) *crowd {
	r.Helper()
	ctx, cancel := context.WithCancel(r.Context())
	var lanes sync.WaitGroup
	c := &crowd{rig: r, leave: func() { cancel(); lanes.Wait() }}
	r.Cleanup(c.leave)
	c.admitWave()
	for lane := range crowdLanes {
		lanes.Go(func() { c.walk(ctx, lane, instances) })
	}
	c.awaitCompleted(10)
	return c
}

func (c *crowd) walk(ctx context.Context, lane int, instances []instance) {
	pace := time.NewTicker(cmp.Or(c.pace, crowdPace))
	defer pace.Stop()
	for turn, arrived := 0, 0; ctx.Err() == nil; turn++ {
		number := arrived
		if int64(arrived) < c.admitted.Load() {
			arrived++
		} else {
			number = turn % arrived
		}
		user := fmt.Sprintf("crowd-%d-%d", lane, number)
		for i, ask := range []func(instance, string) answer{c.submit, c.submit, c.status} {
			ask(instances[(lane+turn+i)%len(instances)], user)
		}
		<-pace.C
	}
}

func (c *crowd) admitWave() { c.admitted.Add(waveEachLane) }

// awaitSelling admits a wave, and waits until a good part of it has orders.
func (c *crowd) awaitSelling() {
	c.Helper()
	_, before := c.told.counts()
	c.admitWave()
	c.awaitCompleted(before + crowdLanes*waveEachLane/3)
}

func (c *crowd) awaitCompleted(n int) {
	c.Helper()
	localtest.Eventually(c, "the crowd to get orders", func() bool { _, completed := c.told.counts(); return completed >= n })
}

// awaitRequests waits until n more requests have ended, in whatever way.
func (c *crowd) awaitRequests(n int) {
	c.Helper()
	before, _ := c.told.counts()
	localtest.Eventually(c, "the crowd to ask", func() bool { requests, _ := c.told.counts(); return requests >= before+n })
}
