package meter

import (
	"errors"
	"io"
	"net"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// maxFrameEvents is room for a pool of 500 to be replaced within one frame.
// Beyond it the frame's counters go on alone.
const maxFrameEvents = 1024

// Record is a pool's frame in the making.
type Record struct {
	Counts frame.PoolFrame
	Gauges Gauges

	wait, queueWait, dialWait, hold, dial frame.Histogram
	events                                []frame.Event
}

// NewRecord returns that of an empty pool.
func NewRecord() Record { return Record{Gauges: NewGauges()} }

// Waited counts n waits that have ended, of which so much went on a dial.
func (r *Record) Waited(wait, dial time.Duration, n int64) {
	r.wait.AddN(wait, n)
	r.queueWait.AddN(wait-dial, n)
	if dial > 0 {
		r.dialWait.AddN(dial, n)
	}
}

// Released counts a hold that has ended.
func (r *Record) Released(hold time.Duration) {
	r.Counts.Released++
	r.hold.Add(hold)
}

// Dialled counts the time of a dial that succeeded.
func (r *Record) Dialled(took time.Duration) { r.dial.Add(took) }

// Opened counts a new connection.
func (r *Record) Opened(c frame.Conn, why frame.OpenReason) {
	r.Counts.Opened[why]++
	r.Dialled(c.Dial)
	r.event(frame.Event{Kind: frame.EventOpened, Conn: c.ID, PID: c.PID, Open: why, Dial: c.Dial})
}

// Closed counts the end of a connection. It fills in the event's kind and time.
func (r *Record) Closed(e frame.Event) {
	r.Counts.Closed[e.Close]++
	e.Kind = frame.EventClosed
	r.event(e)
}

// DialFailed counts a dial that gave no connection.
func (r *Record) DialFailed(why frame.OpenReason, took time.Duration, code frame.ErrorCode) {
	r.Counts.DialsFailed++
	r.ServerError(code)
	r.event(frame.Event{Kind: frame.EventDialFailed, Open: why, Dial: took, Code: code})
}

// ServerError counts one error.
func (r *Record) ServerError(code frame.ErrorCode) { r.Counts.Errors = r.Counts.Errors.With(code, 1) }

func (r *Record) event(e frame.Event) {
	if len(r.events) < maxFrameEvents {
		e.At = time.Now()
		r.events = append(r.events, e)
	}
}

// Cut ends the frame, as covering a period.
func (r *Record) Cut(period frame.Period, now Instant) (frame.PoolFrame, []frame.Event) {
	f, events := r.Counts, r.events
	r.Counts, r.events = frame.PoolFrame{}, nil
	f.Period = period
	r.Gauges.Cut(now, &f)
	f.Wait, f.QueueWait, f.DialWait = r.wait.Cut(), r.queueWait.Cut(), r.dialWait.Cut()
	f.Hold, f.Dial = r.hold.Cut(), r.dial.Cut()
	return f, events
}

// NetworkCode is the code of a failure that the server gave none for.
func NetworkCode(err error) frame.ErrorCode {
	failed, isNetwork := errors.AsType[net.Error](err)
	switch {
	case isNetwork && failed.Timeout():
		return frame.CodeDialTimeout
	case isNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return frame.CodeNetwork
	}
	return frame.CodeOther
}

// SQLState lets through only what has a SQLSTATE's length: it becomes a label.
func SQLState(code string) frame.ErrorCode {
	if len(code) != len(frame.CodeTerminated) {
		return frame.CodeOther
	}
	return frame.ErrorCode(code)
}
