package pgxwatch

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

// connState is where a connection is in its life.
type connState uint8

const (
	stateGone connState = iota // before the dial, and after the end; not counted
	stateOpening
	stateIdle
	stateActive  // held, or being pinged for a caller
	stateClosing // of no more use, but still takes one of the pool's slots
	connStates
)

// conn is one connection, from its dial to its close. The probe's lock guards it.
type conn struct {
	probe  *probe
	state  connState
	id     uint64
	pid    uint32
	uses   int64
	socket *socket
	work   work
	// dialer is the acquire that the dial is for, until the dial ends.
	dialer *acquire
	reason frame.OpenReason

	dialled, opened meter.Instant
	// ended is pgconn's signal that the socket is closed.
	ended <-chan struct{}

	holder    *acquire
	heldSince meter.Instant
	// borrowed is set while the probe itself has it, when it still counts as idle.
	borrowed bool
	// used is when a caller last gave it back, and heard when the server last
	// answered on it. touched is when pgxpool last started its idle clock.
	used, heard, touched meter.Instant
	// idleFor is how long it had been silent when it was last taken.
	idleFor time.Duration

	// pinged is when a ping with no known outcome began, or 0.
	pinged meter.Instant
	// pingEnds is the deadline that the ping took over from its caller, or 0.
	pingEnds meter.Instant
	// fault is what a failed call suggests, should the connection turn out closed.
	fault frame.CloseReason
	// closeReason is why it will be closed, once that is certain.
	closeReason frame.CloseReason
	code        frame.ErrorCode
}

// move changes c's state. The caller observes the gauges afterwards.
func (p *probe) move(c *conn, to connState) {
	p.inState[c.state]--
	p.inState[to]++
	c.state = to
}

func (c *conn) dialTime() time.Duration { return c.opened.Since(c.dialled) }

// hold hands c to a caller.
func (p *probe) hold(c *conn, by *acquire, now meter.Instant) {
	if c.state == stateIdle {
		c.idleFor = now.Since(c.heard)
	}
	p.move(c, stateActive)
	c.uses++
	c.holder, c.heldSince = by, now
	c.pinged, c.fault = 0, frame.CloseUnknown
	c.setWork(func(w *work) { w.query, w.inCall, w.inTransaction = "", false, false })
}
