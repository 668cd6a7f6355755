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
	// Replace gives it a new set, if it still holds the one that it reported. Otherwise it returns frame.ErrControlsChanged.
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
func (r *Reconciler) Connect(target string, watcher Watcher) (disconnect func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.links[target] = &link{watcher: watcher}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.links, target)
	}
}

// Reach says which of a pool's instances a new control would reach.
func (r *Reconciler) Reach(pool report.PoolWindow) []report.ControlReach {
	r.mu.Lock()
	defer r.mu.Unlock()
	reach := make([]report.ControlReach, len(pool.Instances))
	for i, in := range pool.Instances {
		problem := r.obstacle(&process{Presence: in.Presence, service: pool.Service})
		reach[i] = report.ControlReach{Instance: in.Instance, Taken: problem == "", Problem: problem}
	}
	return reach
}

// obstacle says why a process's controls cannot be changed, or is empty.
func (r *Reconciler) obstacle(p *process) string {
	switch {
	case p.Stale:
		return notReporting
	case !p.TakesControls:
		return "it takes no controls: its owner must set Options.ControlToken"
	case r.links[p.Target] == nil:
		return "its target has no control_token in the dashboard's settings"
	case slices.ContainsFunc(r.heldBy(p), cannotBeKept):
		return "any change would end the controls that it holds and does not describe; undo all of those first"
	default:
		return r.links[p.Target].problem
	}
}

// cannotBeKept reports whether a new set, which replaces the whole of the old, would end h unasked.
func cannotBeKept(h held) bool { return !h.Described() && !h.undone() }

// Run brings each instance into line with the directives after every report, until ctx ends.
func (r *Reconciler) Run(ctx context.Context, latest func() (*report.Report, <-chan struct{}), log *slog.Logger) {
	var requests sync.WaitGroup
	defer requests.Wait()
	var failing bool
	for {
		rep, newer := latest()
		if rep != nil {
			for to, request := range r.due(rep.Snapshot) {
				requests.Go(func() { r.finish(to, request(ctx)) })
			}
		}
		err := r.save()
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

func (r *Reconciler) due(snapshot report.Snapshot) map[*link]func(context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	due := map[*link]func(context.Context) error{}
	for _, p := range processesIn(snapshot) {
		to := r.links[p.Target]
		if to == nil || p.Stale || to.busy || snapshot.Now.Sub(to.sent) < resendAfter {
			continue
		}
		set, differs := r.wanted(p, snapshot.Now)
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
		to.busy = true
		to.run = p.Started
	}
	return due
}

// wanted is what a process holds, less what is undone and with what is enforced.
func (r *Reconciler) wanted(p *process, now time.Time) (set frame.ControlSet, differs bool) {
	holds := r.heldBy(p)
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
	for _, d := range r.directives {
		applies := d.Intent == enforced && d.Service == p.service && d.Until.After(now)
		if applies && !slices.ContainsFunc(set.Controls, d.is) {
			set.Controls = append(set.Controls, d.Control)
			differs = true
		}
	}
	return set, differs
}

func (r *Reconciler) finish(to *link, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	to.busy, to.problem = false, ""
	// If the set had changed, the next feed has the new one.
	if err != nil && !errors.Is(err, frame.ErrControlsChanged) {
		to.problem = err.Error()
	}
}
