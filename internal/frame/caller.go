package frame

import (
	"fmt"
	"path"
	"time"
)

// Site is a line of the watched program.
type Site struct {
	Function string `json:"func"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

// String is the short form for a sentence: "shop.checkout (cart.go:41)".
func (s Site) String() string {
	if s.Function == "" {
		return "an unknown call site"
	}
	if s.Line == 0 { // a proxy that the JVM generated
		return path.Base(s.Function)
	}
	return fmt.Sprintf("%s (%s:%d)", path.Base(s.Function), path.Base(s.File), s.Line)
}

// Stack is a call stack, innermost first, from the first frame outside the
// driver and poolwatch. It is empty when call sites are off.
type Stack []Site

// Site returns the call site.
func (s Stack) Site() Site {
	if len(s) == 0 {
		return Site{}
	}
	return s[0]
}

// Call is one caller that holds a connection or waits for one.
type Call struct {
	Age time.Duration `json:"age"`
	// Conn and PID, the server's backend pid, are set for a holder.
	Conn uint64 `json:"conn,omitempty"`
	PID  uint32 `json:"pid,omitempty"`
	// Reading is set for a holder that is blocked in a read from the server at this
	// moment. It is waiting for an answer or a notification, so it has not leaked.
	Reading bool `json:"reading,omitempty"`
	// Orphaned is set for a holder whose request is over, and Live for one whose request is
	// still under way. Neither is set where its context does not tell, or in its first frame.
	Orphaned bool `json:"orphaned,omitempty"`
	Live     bool `json:"live,omitempty"`
	// Progressed is the holder's age when it last exchanged anything with the server.
	Progressed time.Duration `json:"progressed,omitempty"`
}

// CallGroup is the callers that share a path, oldest first.
type CallGroup struct {
	Route string `json:"route,omitempty"`
	Stack Stack  `json:"stack,omitempty"`
	Calls []Call `json:"calls"`
}

// Path returns the group's path.
func (g CallGroup) Path() Path { return Path{Route: g.Route, Stack: g.Stack} }

// MaxListedWaiters bounds the sample of a queue, beyond one waiter for each path.
const MaxListedWaiters = 256

// Callers is who uses a pool at one moment: every holder, and a bounded sample
// of the waiters. The group with the oldest call comes first.
type Callers struct {
	At      time.Time   `json:"at,omitzero"`
	Holders []CallGroup `json:"holders,omitempty"`
	Waiters []CallGroup `json:"waiters,omitempty"`
}

// Conn is a connection that is open now.
type Conn struct {
	ID     uint64        `json:"id"`
	PID    uint32        `json:"pid,omitempty"`
	Opened time.Time     `json:"opened"`
	Dial   time.Duration `json:"dial,omitempty"`
	Uses   int64         `json:"uses,omitempty"`
}
