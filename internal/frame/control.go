package frame

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"
)

// LongestControl covers an event; a lasting change belongs in the service's own settings.
const LongestControl = 24 * time.Hour

// ControlKind says what a Control does.
type ControlKind string

// The kinds of control.
const (
	ControlPermits ControlKind = "permits" // set a gate's permits to Value
	ControlWarm    ControlKind = "warm"    // keep Value connections open
)

// Control is an operator's order to every instance of a service. It holds until
// it expires or is undone; then the owner's own setting returns.
type Control struct {
	ID   string      `json:"id"`
	Kind ControlKind `json:"kind"`
	PoolKey
	Gate string `json:"gate,omitempty"`
	// Value is for each instance.
	Value int       `json:"value"`
	By    string    `json:"by"`
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// Described is false for a control of which only the id and the service are known.
func (c Control) Described() bool { return c.Kind != "" }

// Replaces reports whether both controls move the same setting.
func (c Control) Replaces(old Control) bool {
	return old.Kind == c.Kind && old.PoolKey == c.PoolKey && old.Gate == c.Gate
}

// ControlSet is the body of PUT /poolwatch/controls: all the controls in force.
// One that is left out is undone, so sending the set again is harmless.
type ControlSet struct {
	Controls []Control `json:"controls"`
}

// ControlAck is an instance's word on one control that it holds.
type ControlAck struct {
	ID string `json:"id"`
	// Problem is empty when the control is in force.
	Problem string `json:"problem,omitempty"`
	// Control is the one that it was given. A feed may leave it out.
	Control *Control `json:"control,omitempty"`
}

// ControlsTag is the entity tag of a set of controls. Sent as If-Match, it keeps
// two dashboards that change a set at once from undoing each other's work.
func ControlsTag(held []ControlAck) string {
	ids := make([]string, len(held))
	for i, ack := range held {
		ids[i] = ack.ID
	}
	slices.Sort(ids)
	return fmt.Sprintf(`"%.16x"`, sha256.Sum256(fmt.Appendf(nil, "%q", ids)))
}

// ErrControlsChanged refuses a set whose If-Match is not the tag of the controls held.
var ErrControlsChanged = errors.New("the controls have changed since they were read")
