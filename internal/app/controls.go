package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

const (
	// resendAfter is how long an instance has to show, in its feed, the controls that it was sent.
	resendAfter = time.Second
	// maxControls is well inside what a Watcher takes.
	maxControls = 200
)

// sender delivers the whole set of a service's controls to one target.
type sender func(context.Context, model.ControlSet) error

// controls keeps every instance in line with the operator's orders: also one
// that restarts or joins, since each feed says which it holds.
type controls struct {
	mu      sync.Mutex
	inForce []model.Control
	// undone remembers the ids to take back, until they would have expired.
	undone map[string]time.Time
	// targets has those with a control token.
	targets map[string]*controlled
	store   controlsFile
}

type controlled struct {
	send sender
	// busy is set during a delivery; problem is the last one's.
	busy    bool
	sent    time.Time
	problem string
}

func newControls(store controlsFile) (*controls, error) {
	inForce, err := store.read()
	return &controls{inForce: inForce, undone: map[string]time.Time{}, targets: map[string]*controlled{}, store: store}, err
}

// Apply puts a control in force, in place of any on the same setting.
func (c *controls) Apply(control model.Control) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.inForce) >= maxControls {
		return fmt.Errorf("%d controls are in force, which is the limit; undo one first", maxControls)
	}
	return c.replace(func(old model.Control) bool {
		return old.Kind == control.Kind && old.PoolKey == control.PoolKey && old.Gate == control.Gate
	}, control)
}

// Undo ends a control early.
func (c *controls) Undo(id, _ string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	isIt := func(old model.Control) bool { return old.ID == id }
	if !slices.ContainsFunc(c.inForce, isIt) {
		return errors.New("that control is no longer in force")
	}
	return c.replace(isIt)
}

func (c *controls) replace(goes func(model.Control) bool, with ...model.Control) error {
	for _, old := range c.inForce {
		if goes(old) {
			c.undone[old.ID] = old.Until
		}
	}
	c.inForce = append(slices.DeleteFunc(slices.Clone(c.inForce), goes), with...)
	if err := c.store.write(c.inForce); err != nil {
		return fmt.Errorf("it is done, but a restart of the dashboard would forget it: %w", err)
	}
	return nil
}

// connect lets controls reach a target, until the returned function is called.
func (c *controls) connect(target string, send sender) (disconnect func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.targets[target] = &controlled{send: send}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.targets, target)
	}
}

// enforce sends the controls to each instance that holds others, until ctx ends.
func (c *controls) enforce(ctx context.Context, reports *reports) {
	var deliveries sync.WaitGroup
	defer deliveries.Wait()
	for {
		report, newer := reports.Latest()
		if report != nil {
			for target, set := range c.due(report) {
				deliveries.Go(func() { c.delivered(target, target.send(ctx, set)) })
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-newer:
		}
	}
}

func (c *controls) due(report *model.Report) map[*controlled]model.ControlSet {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inForce = slices.DeleteFunc(slices.Clone(c.inForce), func(control model.Control) bool { return !control.Until.After(report.Now) })
	maps.DeleteFunc(c.undone, func(_ string, until time.Time) bool { return until.Before(report.Now) })
	if len(c.inForce)+len(c.undone) == 0 {
		return nil
	}
	due := map[*controlled]model.ControlSet{}
	for _, pool := range report.Pools {
		wanted := slices.DeleteFunc(append([]model.Control{}, c.inForce...), func(control model.Control) bool { return control.Service != pool.Service })
		for _, in := range pool.Fresh() {
			target := c.targets[in.Target]
			if target != nil && in.TakesControls && !target.busy && report.Now.Sub(target.sent) >= resendAfter && c.differ(wanted, in.Controls) {
				target.busy, target.sent, due[target] = true, report.Now, model.ControlSet{Controls: wanted}
			}
		}
	}
	return due
}

func (c *controls) differ(wanted []model.Control, held []model.ControlAck) bool {
	stale := slices.ContainsFunc(held, func(ack model.ControlAck) bool { return !c.undone[ack.ID].IsZero() })
	return stale || slices.ContainsFunc(wanted, func(control model.Control) bool { return ackOf(control, held) == nil })
}

func ackOf(control model.Control, held []model.ControlAck) *model.ControlAck {
	if i := slices.IndexFunc(held, func(ack model.ControlAck) bool { return ack.ID == control.ID }); i >= 0 {
		return &held[i]
	}
	return nil
}

func (c *controls) delivered(target *controlled, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if target.busy, target.problem = false, ""; err != nil {
		target.problem = err.Error()
	}
}

// statuses says how far each control has reached.
func (c *controls) statuses(snapshot model.Snapshot) []model.ControlStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	var statuses []model.ControlStatus
	for _, control := range c.inForce {
		status := model.ControlStatus{Control: control}
		pool, _ := snapshot.Pool(control.PoolKey)
		for _, in := range pool.Instances {
			problem := c.problemOf(control, in.Presence)
			status.Instances = append(status.Instances, model.ControlReach{Instance: in.Instance, Taken: problem == "", Problem: problem})
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func (c *controls) problemOf(control model.Control, in model.Presence) string {
	switch ack, target := ackOf(control, in.Controls), c.targets[in.Target]; {
	case in.Stale:
		return "it is not reporting"
	case ack != nil:
		return ack.Problem
	case !in.TakesControls:
		return "it takes no controls: its owner must set Options.ControlToken"
	case target == nil:
		return "its target has no control_token in the dashboard's settings"
	default:
		return cmp.Or(target.problem, "it has not answered yet")
	}
}
