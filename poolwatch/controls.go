package poolwatch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// maxControls is more than an operator could keep track of.
const maxControls = 256

// controls is what the operator last sent.
type controls struct {
	// mu is held while they are applied, so that two sets never interleave.
	mu      sync.Mutex
	held    []frame.Control
	answers []frame.ControlAck
	inForce map[setting]action
}

// setting is what a control moves.
type setting struct {
	kind frame.ControlKind
	name string
}

// action is a control that can be obeyed.
type action struct {
	frame.Control
	moves setting
	// set takes the control's value, or 0 for the owner's own setting.
	set  func(int)
	note func(...frame.Event)
	what string
}

func parseControls(body []byte) (frame.ControlSet, error) {
	var set frame.ControlSet
	if err := json.Unmarshal(body, &set); err != nil {
		return set, fmt.Errorf(`the body must be JSON such as {"controls": []}: %w`, err)
	}
	// A misspelt key must not pass for a request to undo everything.
	var keys struct{ Controls json.RawMessage }
	if json.Unmarshal(body, &keys) != nil || keys.Controls == nil {
		return set, errors.New(`the body has no "controls"; to undo them all, send {"controls": []}`)
	}
	if len(set.Controls) > maxControls {
		return set, fmt.Errorf("%d controls are more than the limit of %d", len(set.Controls), maxControls)
	}
	for i, c := range set.Controls {
		switch {
		case c.ID == "" || c.Until.IsZero():
			return set, fmt.Errorf(`control %d needs an "id" and an "until"`, i+1)
		case max(len(c.ID), len(c.By), len(c.Kind), len(c.Service), len(c.Pool), len(c.Gate)) > maxNameBytes:
			return set, fmt.Errorf(`control %d: its names, "id" and "by" may have %d bytes at most`, i+1, maxNameBytes)
		}
	}
	return set, nil
}

func (c *controls) acks() []frame.ControlAck {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]frame.ControlAck{}, c.answers...)
}

// setControls changes nothing if ifMatch is set, and is not the tag of the controls held.
func (w *Watcher) setControls(set []frame.Control, ifMatch string) error {
	w.controls.mu.Lock()
	defer w.controls.mu.Unlock()
	if ifMatch != "" && ifMatch != frame.ControlsTag(w.controls.answers) {
		return frame.ErrControlsChanged
	}
	if w.ctx.Err() != nil { // nothing would be left to expire them
		set = nil
	}
	// Of two controls on one setting, the newer is obeyed.
	slices.SortStableFunc(set, func(a, b frame.Control) int { return b.Since.Compare(a.Since) })
	w.controls.held = set
	w.applyControls(time.Now())
	return nil
}

func (w *Watcher) expireControls() {
	w.controls.mu.Lock()
	defer w.controls.mu.Unlock()
	if len(w.controls.held) > 0 {
		now := time.Now()
		w.controls.held = slices.DeleteFunc(w.controls.held, func(c frame.Control) bool { return !now.Before(c.Until) })
		w.applyControls(now)
	}
}

// applyControls brings gates and pools into line with the controls held.
func (w *Watcher) applyControls(now time.Time) {
	c := &w.controls
	wanted := map[setting]action{}
	c.answers = nil
	for _, control := range c.held {
		ack := frame.ControlAck{ID: control.ID, Control: &control}
		a, err := w.resolve(control, now)
		if _, taken := wanted[a.moves]; err != nil {
			ack.Problem = err.Error()
		} else if taken {
			ack.Problem = "a newer control moves the same setting"
		} else {
			wanted[a.moves] = a
		}
		c.answers = append(c.answers, ack)
	}
	for k, old := range c.inForce {
		if _, stays := wanted[k]; !stays {
			old.end(now)
		}
	}
	for k, a := range wanted {
		if old := c.inForce[k]; old.ID != a.ID || old.Value != a.Value {
			a.note(frame.Event{At: now, Kind: frame.EventControl, Note: a.describe()})
		}
		a.set(a.Value) // each time, since the gate or pool may have been replaced
	}
	c.inForce = wanted
}

func (w *Watcher) resolve(c frame.Control, now time.Time) (action, error) {
	m, _ := w.current()
	switch {
	case c.Service != "" && c.Service != w.opts.Service:
		return action{}, fmt.Errorf("this is service %q, not %q", w.opts.Service, c.Service)
	case !now.Before(c.Until):
		return action{}, errors.New("it has expired by this instance's clock")
	case c.Kind == frame.ControlPermits:
		return m.resolvePermits(c)
	case c.Kind == frame.ControlWarm:
		return m.resolveWarm(c)
	}
	return action{}, fmt.Errorf("this version knows no control %q; upgrade poolwatch in the service", c.Kind)
}

func (m members) resolvePermits(c frame.Control) (action, error) {
	i := indexOf(m.gates, c.Gate)
	if i < 0 {
		return action{}, fmt.Errorf("there is no gate %q", c.Gate)
	}
	what := fmt.Sprintf("set gate %s to %s", c.Gate, english.Plural(c.Value, "permit", ""))
	return action{c, setting{c.Kind, c.Gate}, m.gates[i].probe.(gateProbe).setOverride, m.gates[i].journal.note, what}, checkPermits(c.Value)
}

func (m members) resolveWarm(c frame.Control) (action, error) {
	i := indexOf(m.pools, c.Pool)
	if i < 0 {
		return action{}, fmt.Errorf("there is no pool %q", c.Pool)
	}
	pool := m.pools[i]
	status := pool.probe.Status()
	probe, ok := pool.probe.(warmer)
	if !ok {
		return action{}, fmt.Errorf("a %s pool cannot be warmed; raise its own minimum", status.Driver)
	}
	if limit := status.Settings.Max.Or(0); c.Value < 1 || c.Value > limit {
		return action{}, fmt.Errorf("pool %q can keep 1 to %d connections open, not %d", c.Pool, limit, c.Value)
	}
	what := fmt.Sprintf("warmed pool %s to %s", c.Pool, english.Plural(c.Value, "connection", ""))
	return action{c, setting{c.Kind, c.Pool}, probe.Warm, pool.journal.note, what}, nil
}

func (a action) end(now time.Time) {
	how := "Undone: "
	if !now.Before(a.Until) {
		how = "Expired: "
	}
	a.note(frame.Event{At: now, Kind: frame.EventControl, Note: how + a.describe()})
	a.set(0)
}

func (a action) describe() string {
	return cmp.Or(a.By, "an operator") + " " + a.what
}
