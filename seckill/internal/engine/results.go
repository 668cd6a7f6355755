package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/internal/link"
	"github.com/poolwatch/poolwatch/seckill/internal/message"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	// resultsAtOnce bounds a round's memory to a few MiB.
	resultsAtOnce = 5000
	// resultsLinger lets the results of several batches share their round trips.
	resultsLinger = 50 * time.Millisecond
)

// resultPublisher empties the outbox. It has a connection of its own, so that a
// topic which refuses results stops no sale.
type resultPublisher struct {
	*Engine
	topic string
	conn  broker.Conn // nil until the topic is known to be there
}

// publishResults looks at the outbox when woken, now and then, and once more when ctx ends.
func (e *Engine) publishResults(ctx context.Context) {
	p := resultPublisher{Engine: e, topic: link.ResultsTopic(e.Broker)}
	defer p.disconnect()
	for last := false; !last; {
		select {
		case <-e.wakeResults:
			pause.For(ctx, resultsLinger)
		case <-time.After(idleTick):
		case <-ctx.Done():
		}
		last = ctx.Err() != nil
		if !e.Link.Up() {
			p.disconnect()
		} else if err := p.emptyOutbox(e.lifetime); err != nil && e.lifetime.Err() == nil {
			e.Warn("cannot publish results; they wait in PostgreSQL", "", err)
			pause.For(ctx, idleTick)
		}
	}
}

func (p *resultPublisher) emptyOutbox(ctx context.Context) error {
	if err := p.connect(ctx); err != nil {
		return p.failed(err)
	}
	for {
		rows, err := p.Store.ClaimResults(ctx, p.Link.ID(), resultsAtOnce, link.CallTimeout)
		if err != nil || len(rows) == 0 {
			return err
		}
		messages, count := message.Results(rows)
		call, cancel := context.WithTimeout(ctx, link.CallTimeout)
		err = p.conn.Publish(call, p.topic, messages)
		cancel()
		if err != nil {
			return p.failed(err)
		}
		p.Meter.Results(count)
		// A few rows of a busy sale wait for the next round; a backlog does not.
		if err := p.Store.DeleteResults(ctx, rows); err != nil || count < resultsAtOnce && len(rows) < store.MaxClaimedRows {
			return err
		}
	}
}

func (p *resultPublisher) connect(ctx context.Context) (err error) {
	if p.conn != nil {
		return nil
	}
	p.conn, err = link.Connect(ctx, p.Link.Broker)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, link.CallTimeout)
	defer cancel()
	return p.conn.Create(ctx, p.topic, false)
}

func (p *resultPublisher) failed(err error) error {
	p.Meter.BrokerFailure()
	p.disconnect()
	return fmt.Errorf("%s: %w", p.topic, err)
}

func (p *resultPublisher) disconnect() {
	if p.conn != nil {
		p.conn.Close()
		p.conn = nil
	}
}

// countResults keeps the figure that the frames show.
func (e *Engine) countResults() {
	id := e.Link.ID()
	if id == "" {
		return
	}
	waiting, err := e.Store.WaitingForBroker(e.lifetime, id)
	if err != nil {
		e.Warn("cannot count the results that wait", "", err)
		return
	}
	e.resultsWaiting.Store(&waiting)
}
