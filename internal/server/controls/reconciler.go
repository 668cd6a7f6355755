// Package controls carries an operator's orders to the services.
//
// The instances own their controls: what is listed is what their feeds report,
// whoever applied it. A Keeper remembers only what was asked of it and is not
// yet true everywhere, and changes an instance's set by no more than that. So
// it may restart, with its file or without, and run beside another.
package controls

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/statefile"
)

const (
	// maxControls is well inside what a Watcher takes.
	maxControls = 200
	// clockSlack is how long past its end a control is remembered, for an instance whose clock is behind.
	clockSlack = time.Hour
	// fileVersion 1 had only the controls in force, which read as spreading.
	fileVersion = 2
)

// standing is what the Keeper does about an order.
type standing string

const (
	// spreading is given to every instance that lacks it, also one that restarts or joins.
	spreading standing = ""
	// withdrawn was taken from an instance by someone else. It is left where it is, and given to nobody.
	withdrawn standing = "withdrawn"
	// undone is taken from every instance that has it.
	undone standing = "undone"
)

// order is a control that this dashboard applied or undid.
type order struct {
	frame.Control
	Standing standing `json:"standing,omitempty"`
	// Holders are the instances last seen with it, by name.
	Holders map[string]holder `json:"holders,omitempty"`
}

// holder is one run of an instance.
type holder struct {
	Target  string    `json:"target"`
	Started time.Time `json:"started"`
}

type stored struct {
	Version int     `json:"version"`
	Orders  []order `json:"controls"`
}

// Keeper is one dashboard's controls. It is safe for concurrent use.
type Keeper struct {
	// saving is taken before mu, so that files are written in order and nobody waits for the disk under mu.
	saving sync.Mutex
	file   statefile.File[stored]

	mu      sync.Mutex
	orders  []order
	unsaved bool
	// listed is the last result of Statuses.
	listed []report.ControlStatus
	// links has the targets with a control token, by name.
	links map[string]*link
}

// NewKeeper takes up the orders in a data directory, which may be empty. The Keeper works despite an error.
func NewKeeper(data string) (*Keeper, error) {
	k := &Keeper{file: statefile.In[stored](data, "controls.json", fileVersion), links: map[string]*link{}}
	state, err := k.file.Read()
	k.orders = state.Orders
	return k, err
}

// Apply puts a control in force, in place of any on the same setting.
func (k *Keeper) Apply(control frame.Control) error {
	return k.change(func() error {
		known := k.known()
		others := slices.DeleteFunc(slices.Clone(known), control.Replaces)
		if len(others) >= maxControls {
			return fmt.Errorf("%d controls are in force, which is the limit; undo one first", maxControls)
		}
		for _, old := range known {
			if control.Replaces(old) {
				k.undo(old)
			}
		}
		k.orders = append(k.orders, order{Control: control})
		return nil
	})
}

// Undo ends a control early. It stays listed until every instance has dropped it.
func (k *Keeper) Undo(service, id string) error {
	return k.change(func() error {
		found := false
		for _, c := range k.known() {
			if c.Service == service && c.ID == id {
				k.undo(c)
				found = true
			}
		}
		if !found {
			return errors.New("that control is no longer in force")
		}
		return nil
	})
}

// known returns the listed controls, and those applied since they were listed.
func (k *Keeper) known() (all []frame.Control) {
	for _, status := range k.listed {
		all = append(all, status.Control)
	}
	for _, o := range k.orders {
		if o.Standing == spreading && !slices.ContainsFunc(all, o.is) {
			all = append(all, o.Control)
		}
	}
	return all
}

func (k *Keeper) undo(c frame.Control) {
	if o := k.orderFor(c); o != nil {
		o.Standing = undone
		return
	}
	if !c.Described() {
		c.Until = time.Now().Add(frame.LongestControl)
	}
	k.orders = append(k.orders, order{Control: c, Standing: undone})
}

// is goes by the end as well, since a script that sets controls itself may use an id again.
func (o order) is(c frame.Control) bool {
	return o.Service == c.Service && o.ID == c.ID && (!o.Described() || !c.Described() || o.Until.Equal(c.Until))
}

func (k *Keeper) orderFor(c frame.Control) *order {
	if i := slices.IndexFunc(k.orders, func(o order) bool { return o.is(c) }); i >= 0 {
		return &k.orders[i]
	}
	return nil
}

func (k *Keeper) change(do func() error) error {
	k.mu.Lock()
	err := do()
	k.unsaved = k.unsaved || err == nil
	k.mu.Unlock()
	if err != nil {
		return err
	}
	if err := k.save(); err != nil {
		return fmt.Errorf("it is being done, but a restart of the dashboard would stop that: %w", err)
	}
	return nil
}

// save writes the orders if they have changed.
func (k *Keeper) save() error {
	k.saving.Lock()
	defer k.saving.Unlock()
	k.mu.Lock()
	if !k.unsaved {
		k.mu.Unlock()
		return nil
	}
	state := stored{Version: fileVersion, Orders: slices.Clone(k.orders)}
	for i := range state.Orders {
		state.Orders[i].Holders = maps.Clone(state.Orders[i].Holders)
	}
	k.unsaved = false
	k.mu.Unlock()
	err := k.file.Write(state)
	if err != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.unsaved = true
	}
	return err
}
