package report

import "github.com/poolwatch/poolwatch/internal/frame"

// ControlStatus is a control with how far it has reached.
type ControlStatus struct {
	frame.Control
	// Undoing is set once it has been undone. Instances then has those that still hold it.
	Undoing   bool
	Instances []ControlReach
}

// ControlReach says whether one instance took a control, and if not, why.
type ControlReach struct {
	Instance string
	Taken    bool
	Problem  string
}
