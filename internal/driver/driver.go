// Package driver knows the pool libraries, one file for each. A file registers
// itself. What it does not list is unknown, and never taken from another library.
package driver

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Driver is what is known of one pool library.
type Driver struct {
	// Name is how feeds, the API and history name it.
	Name frame.Driver

	// Pooler is true for a server that pools on behalf of other pools.
	Pooler bool
	// SerialDialPause is the sleep after each dial of a pool that dials one at a time, and otherwise 0.
	SerialDialPause time.Duration
	// HoldResolution is the unit to which it cuts each hold down, if it does.
	HoldResolution time.Duration
	// KeepaliveVaries is true if its default keepalive depends on its version.
	KeepaliveVaries bool
}

var drivers = map[frame.Driver]*Driver{}

func register(d *Driver) *Driver {
	drivers[d.Name] = d
	return d
}

// Of finds a driver by name. It is never nil: of an unknown one, only the name is known.
func Of(name frame.Driver) *Driver {
	if d, ok := drivers[name]; ok {
		return d
	}
	return &Driver{Name: name}
}
