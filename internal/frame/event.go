package frame

import "time"

// EventKind says what an Event reports.
type EventKind string

// The kinds of event.
const (
	EventOpened     EventKind = "opened"
	EventClosed     EventKind = "closed"
	EventDialFailed EventKind = "dial_failed"
	EventPermits    EventKind = "permits"     // a gate was resized
	EventControl    EventKind = "control"     // an operator's control began or ended
	EventRestart    EventKind = "restart"     // the instance started again
	EventSaleOpened EventKind = "sale_opened" // Note is the product
	EventSoldOut    EventKind = "sold_out"    // Note is the product
	EventRebuilt    EventKind = "rebuilt"     // Redis was rebuilt; Note is the product
)

// Event is one thing that happened at one moment. Frames count all of them;
// under heavy churn the events are a sample.
type Event struct {
	At   time.Time `json:"at"`
	Kind EventKind `json:"kind"`
	// Conn numbers a pool's connections from 1, for the pool's life. PID is the server's backend pid.
	Conn  uint64      `json:"conn,omitempty"`
	PID   uint32      `json:"pid,omitempty"`
	Open  OpenReason  `json:"open,omitempty"`
	Close CloseReason `json:"close,omitempty"`
	// Dial is how long the dial took, whether it succeeded or failed.
	Dial time.Duration `json:"dial,omitempty"`
	// Age and Uses describe a closed connection's life. IdleFor is how long it
	// had been idle before it was closed, or before the use that found it dead.
	Age     time.Duration `json:"age,omitempty"`
	IdleFor time.Duration `json:"idleFor,omitempty"`
	Uses    int64         `json:"uses,omitempty"`
	Code    ErrorCode     `json:"code,omitempty"`
	Permits int           `json:"permits,omitempty"`
	// Note is for people. It never holds a driver's error text, which can quote secrets.
	Note string `json:"note,omitempty"`
}

// IsLandmark reports whether the event concerns more than one connection.
func (e Event) IsLandmark() bool {
	return e.Kind != EventOpened && e.Kind != EventClosed && e.Kind != EventDialFailed
}
