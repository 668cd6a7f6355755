// Package link keeps an instance connected to its broker, and knows which of the
// database's brokers that is.
package link

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	// CallTimeout is far above any call's time; past it the broker counts as down.
	CallTimeout = 5 * time.Second
	// checkEvery reports the broker in use several times within store.InUseSpan.
	checkEvery = store.InUseSpan / 4
	retryEvery = 250 * time.Millisecond
)

// ErrDown means that the broker cannot be reached just now.
var ErrDown = errors.New("the broker cannot be reached")

// Link is an instance's way to publish to the orders' topic. A nil Link is no broker.
type Link struct {
	Broker broker.Broker
	Store  *store.Store
	// Changed is called when it has come up, with nil, or has failed.
	Changed func(error)

	id      atomic.Pointer[string]
	session atomic.Pointer[session]
}

// session is one connection, until its first failure.
type session struct {
	broker.Conn
	topic string
	fail  context.CancelCauseFunc
}

// ID is the broker's. It is empty until the broker has been reached, and stays through an outage.
func (l *Link) ID() string {
	if l == nil || l.id.Load() == nil {
		return ""
	}
	return *l.id.Load()
}

// Up reports whether the broker answers.
func (l *Link) Up() bool { return l != nil && l.session.Load() != nil }

// Publish returns nil once the broker has confirmed the messages.
func (l *Link) Publish(ctx context.Context, messages ...broker.Message) error {
	s := l.session.Load()
	if s == nil {
		return ErrDown
	}
	call, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	if err := s.Publish(call, s.topic, messages); err != nil {
		l.session.CompareAndSwap(s, nil)
		s.fail(err)
		return fmt.Errorf("%w: %w", ErrDown, err)
	}
	return nil
}

// Run connects again after every failure, until ctx ends.
func (l *Link) Run(ctx context.Context) {
	var reporting sync.WaitGroup
	defer reporting.Wait()
	// Apart from the checks, which must not wait for PostgreSQL.
	reporting.Go(func() {
		for pause.For(ctx, checkEvery) {
			if l.Up() {
				// Cancelling a statement destroys its connection, so a stop lets it finish.
				call, cancel := context.WithTimeout(context.WithoutCancel(ctx), CallTimeout)
				_ = l.Store.SeeBroker(call, l.ID(), l.Broker.Info().Address) // the sale says when PostgreSQL is away
				cancel()
			}
		}
	})
	for running := true; running; running = pause.For(ctx, retryEvery) {
		if err := l.hold(ctx); ctx.Err() == nil {
			l.Changed(err)
		}
	}
}

// hold connects, and returns why the connection ended.
func (l *Link) hold(ctx context.Context) error {
	conn, id, err := connect(ctx, l.Broker, l.Store, l.ID())
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l.id.Store(&id)
	l.session.Store(&session{Conn: conn, topic: Topic(id), fail: fail})
	defer l.session.Store(nil)
	l.Changed(nil)
	for pause.For(ctx, checkEvery) {
		call, cancel := context.WithTimeout(ctx, CallTimeout)
		has, err := conn.Has(call, Topic(id))
		cancel()
		if err == nil && !has {
			err = fmt.Errorf("the topic %s has gone", Topic(id))
		}
		if err != nil {
			fail(err)
		}
	}
	return context.Cause(ctx)
}
