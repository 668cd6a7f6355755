package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/internal/link"
	"github.com/poolwatch/poolwatch/seckill/internal/message"
	"github.com/poolwatch/poolwatch/seckill/internal/meter"
)

// acknowledgeAfter lets deliveries share an acknowledgement.
const acknowledgeAfter = 100 * time.Millisecond

// consumer writes the messages of one subscription, and needs only PostgreSQL for it.
// It acknowledges nothing before all earlier deliveries are written, and writing one
// again changes nothing. So it may stop at any moment, or go on beside its successor.
type consumer struct {
	engine *Engine
	broker string
	sub    broker.Subscription
	// held has the deliveries in their order, until they are written.
	held chan *delivery

	work  *errgroup.Group
	mu    sync.Mutex
	lanes map[string]*lane
}

type delivery struct {
	broker.Delivery
	// Orders keeps the entries that are still to be written, from due on.
	message.Orders
	due     time.Time
	written chan struct{}
}

// consume keeps a subscription for as long as this instance is fit to have one.
func (e *Engine) consume(ctx context.Context) {
	for running := true; running; running = pause.For(ctx, busyTick) {
		if !e.Link.Up() || e.rowsRead.Load() == nil || e.onlyStrays() {
			continue
		}
		if err := e.subscribe(ctx); err != nil && ctx.Err() == nil {
			e.Warn("letting go of the broker's messages; they will be delivered again", "", err)
			pause.For(ctx, idleTick)
		}
	}
}

// onlyStrays reports whether the instance refuses all of its broker's queues. It
// could write their orders, but the buyers would be slow to hear of them.
func (e *Engine) onlyStrays() (strays bool) {
	for _, s := range e.sellers.Load().all {
		if row := s.row.Load(); row.HasQueue() && e.sharesBroker(row) {
			if !s.stray.Load() {
				return false
			}
			strays = true
		}
	}
	return strays
}

// subscribe returns when something fails, or when ctx has ended and all that it holds is written.
func (e *Engine) subscribe(ctx context.Context) error {
	c := &consumer{engine: e, broker: e.Link.ID(), held: make(chan *delivery, broker.MaxUnacknowledged), lanes: map[string]*lane{}}
	call, cancel := context.WithTimeout(ctx, link.CallTimeout)
	sub, err := e.Link.Broker.Subscribe(call, link.Topic(c.broker))
	cancel()
	if err != nil {
		e.Meter.BrokerFailure()
		return err
	}
	defer sub.Close()
	c.sub = sub

	var writing context.Context
	c.work, writing = errgroup.WithContext(e.lifetime)
	receiving, stop := context.WithCancel(writing)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	c.work.Go(func() error { return c.receive(receiving, writing) })
	c.work.Go(func() error { return c.acknowledge(writing) })
	for pause.For(receiving, idleTick) {
		if e.onlyStrays() || e.Link.ID() != c.broker {
			stop()
		}
	}
	return c.work.Wait()
}

func (c *consumer) receive(ctx, writing context.Context) error {
	defer close(c.held)
	for {
		deliveries, err := c.sub.Receive(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			c.engine.Meter.BrokerFailure()
			return err
		}
		for _, received := range deliveries {
			d := &delivery{Delivery: received, written: make(chan struct{})}
			select {
			case c.held <- d:
				c.dispatch(writing, d)
			case <-ctx.Done():
				return nil
			}
		}
	}
}

func (c *consumer) dispatch(ctx context.Context, d *delivery) {
	var err error
	d.Orders, err = message.ReadOrders(d.Body)
	if err != nil {
		// It holds no unit. If it once did, the entry is still in Redis, and is sent again.
		c.engine.Meter.Stage(frame.StageBroker, meter.Dropped, 0, 1)
		c.engine.brokerFailed("discarding a malformed message", fmt.Errorf("%d bytes in %s: %w", len(d.Body), link.Topic(c.broker), err))
		close(d.written)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.lanes[d.Product]
	if l == nil {
		l = &lane{consumer: c, product: d.Product, arrived: newSignal()}
		c.lanes[d.Product] = l
		c.work.Go(func() error { return l.run(ctx) })
	}
	l.waiting = append(l.waiting, d)
	l.arrived.send()
}

func (c *consumer) acknowledge(ctx context.Context) error {
	var done []broker.Delivery
	var due <-chan time.Time
	var written <-chan struct{}
	var oldest *delivery
	for held := c.held; ; {
		select {
		case oldest = <-held:
			if oldest == nil {
				return c.flush(ctx, done)
			}
			held, written = nil, oldest.written
		case <-written:
			if len(done) == 0 {
				due = time.After(acknowledgeAfter)
			}
			done = append(done, oldest.Delivery)
			held, written = c.held, nil
		case <-due:
			if err := c.flush(ctx, done); err != nil {
				return err
			}
			done = nil
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *consumer) flush(ctx context.Context, done []broker.Delivery) error {
	if len(done) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, link.CallTimeout)
	defer cancel()
	err := c.sub.Acknowledge(ctx, done)
	if err != nil {
		c.engine.Meter.BrokerFailure()
	}
	return err
}
