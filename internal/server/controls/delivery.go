package controls

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// resendAfter is how long an instance has to show, in its feed, the controls that it was sent.
	resendAfter = time.Second
	// recheckAfter is the pause before a target that refused or failed is tried again, while there is nothing to send.
	recheckAfter = 15 * time.Second

	notReporting = "it is not reporting"
	notAnswered  = "it has not answered yet"
)

// Watcher is the control route of one target.
type Watcher interface {
	// Check fails if controls would not reach it. It changes nothing.
	Check(context.Context) error
	// Replace gives it a new set, if it still holds the one that it reported. Otherwise it returns model.ErrControlsChanged.
	Replace(ctx context.Context, reported []frame.ControlAck, with frame.ControlSet) error
}

// link is a target that has a control token.
type link struct {
	watcher Watcher
	// busy is set during a request. The last one began at sent, went to the run that had started at run, and had problem.
	busy      bool
	sent, run time.Time
	problem   string
}

// Connect lets controls reach a target, until the returned function is called.
func (k *Keeper) Connect(target string, watcher Watcher) (disconnect func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.links[target] = &link{watcher: watcher}
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.links, target)
	}
}

// Reach says which of a pool's instances a new control would reach.
func (k *Keeper) Reach(pool report.PoolWindow) []report.ControlReach {
	k.mu.Lock()
	defer k.mu.Unlock()
	reach := make([]report.ControlReach, len(pool.Instances))
	for i, in := range pool.Instances {
		problem := k.obstacle(&process{Presence: in.Presence, service: pool.Service})
		reach[i] = report.ControlReach{Instance: in.Instance, Taken: problem == "", Problem: problem}
	}
	return reach
}

// obstacle says why a process's controls cannot be changed, or is empty.
func (k *Keeper) obstacle(p *process) string {
	switch {
	case p.Stale:
		return notReporting
	case !p.TakesControls:
		return "it takes no controls: its owner must set Options.ControlToken"
	case k.links[p.Target] == nil:
		return "its target has no control_token in the dashboard's settings"
	case slices.ContainsFunc(k.heldBy(p), cannotBeKept):
		return "any change would end the controls that it holds and does not describe; undo all of those first"
	default:
		return k.links[p.Target].problem
	}
}

// cannotBeKept reports whether a new set, which replaces the whole of the old, would end h unasked.
func cannotBeKept(h held) bool { return !h.Described() && !h.undone() }

// Run brings each instance into line with the orders after every report, until ctx ends.
func (k *Keeper) Run(ctx context.Context, latest func() (*report.Report, <-chan struct{}), log *slog.Logger) {
	var requests sync.WaitGroup
	defer requests.Wait()
	var failing bool
	for {
		rep, newer := latest()
		if rep != nil {
			for to, request := range k.due(rep.Snapshot) {
				requests.Go(func() { k.finish(to, request(ctx)) })
			}
		}
		err := k.save()
		if err != nil && !failing {
			log.Warn("cannot store the controls; will keep trying", "error", err)
		}
		failing = err != nil
		if ctx.Err() != nil {
			return
		}
		select {
		case <-ctx.Done():
		case <-newer:
		}
	}
}

func (k *Keeper) due(snapshot report.Snapshot) map[*link]func(context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	due := map[*link]func(context.Context) error{}
	for _, p := range processesIn(snapshot) {
		to := k.links[p.Target]
		if to == nil || p.Stale || to.busy || snapshot.Now.Sub(to.sent) < resendAfter {
			continue
		}
		set, differs := k.wanted(p, snapshot.Now)
		unchecked := !to.run.Equal(p.Started) || to.problem != "" && snapshot.Now.Sub(to.sent) >= recheckAfter
		switch {
		case differs:
			due[to] = func(ctx context.Context) error { return to.watcher.Replace(ctx, p.Controls, set) }
			to.sent = snapshot.Now
		case unchecked:
			due[to] = to.watcher.Check
			if to.problem != "" {
				to.sent = snapshot.Now
			}
		default:
			continue
		}
		to.busy, to.run = true, p.Started
	}
	return due
}

// wanted is what a process holds, less what is undone and with what is spreading.
func (k *Keeper) wanted(p *process, now time.Time) (set frame.ControlSet, differs bool) {
	holds := k.heldBy(p)
	if slices.ContainsFunc(holds, cannotBeKept) {
		return set, false
	}
	set.Controls = []frame.Control{}
	for _, h := range holds {
		if h.undone() {
			differs = true
		} else {
			set.Controls = append(set.Controls, h.Control)
		}
	}
	for _, o := range k.orders {
		if o.Standing == spreading && o.Service == p.service && o.Until.After(now) && !slices.ContainsFunc(set.Controls, o.is) {
			set.Controls, differs = append(set.Controls, o.Control), true
		}
	}
	return set, differs
}

func (k *Keeper) finish(to *link, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	to.busy, to.problem = false, ""
	// If the set had changed, the next feed has the new one.
	if err != nil && !errors.Is(err, frame.ErrControlsChanged) {
		to.problem = err.Error()
	}
}
