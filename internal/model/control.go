package model

import "time"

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
}

// ControlStatus is a control with how far it has reached.
type ControlStatus struct {
	Control
	Instances []ControlReach
}

// ControlReach says whether one instance took a control, and if not, why.
type ControlReach struct {
	Instance string
	Taken    bool
	Problem  string
}
