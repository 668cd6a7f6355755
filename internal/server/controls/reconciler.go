// Package controls carries an operator's controls to the services.
//
// The instances own their controls: what is listed is what their feeds report,
// whoever applied it. A Reconciler remembers only what was asked of it and is not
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
	// fileVersion 1 had only the controls in force, which read as enforced.
	fileVersion = 2
)

// intent is what the Reconciler does about a directive.
type intent string

const (
	// enforced is given to every instance that lacks it, also one that restarts or joins.
	enforced intent = ""
	// withdrawn was taken from an instance by someone else. It is left where it is, and given to nobody.
	withdrawn intent = "withdrawn"
	// undone is taken from every instance that has it.
	undone intent = "undone"
)

// directive is a control that this dashboard applied or undid.
type directive struct {
	frame.Control
	Intent intent `json:"standing,omitempty"`
	// HeldBy are the instances last seen with it, by name.
	HeldBy map[string]instanceRun `json:"holders,omitempty"`
}

// instanceRun is one run of an instance.
type instanceRun struct {
	Target  string    `json:"target"`
	Started time.Time `json:"started"`
}

type stored struct {
	Version    int         `json:"version"`
	Directives []directive `json:"controls"`
}

// Reconciler is one dashboard's controls. It is safe for concurrent use.
type Reconciler struct {
	// saving is taken before mu, so that files are written in order and nobody waits for the disk under mu.
	saving sync.Mutex
	file   statefile.File[stored]

	mu         sync.Mutex
	directives []directive
	unsaved    bool
	// listed is the last result of Statuses.
	listed []report.ControlStatus
	// links has the targets with a control token, by name.
	links map[string]*link
}

// NewReconciler takes up the directives in a data directory, which may be empty. The Reconciler works despite an error.
func NewReconciler(data string) (*Reconciler, error) {
	r := &Reconciler{file: statefile.In[stored](data, "controls.json", fileVersion), links: map[string]*link{}}
	state, err := r.file.Read()
	r.directives = state.Directives
	return r, err
}

// Apply puts a control in force, in place of any on the same setting.
func (r *Reconciler) Apply(control frame.Control) error {
	return r.change(func() error {
		known := r.known()
		others := slices.DeleteFunc(slices.Clone(known), control.Replaces)
		if len(others) >= maxControls {
			return fmt.Errorf("%d controls are in force, which is the limit; undo one first", maxControls)
		}
		for _, old := range known {
			if control.Replaces(old) {
				r.undo(old)
			}
		}
		r.directives = append(r.directives, directive{Control: control})
		return nil
	})
}

// Undo ends a control early. It stays listed until every instance has dropped it.
func (r *Reconciler) Undo(service, id string) error {
	return r.change(func() error {
		found := false
		for _, c := range r.known() {
			if c.Service == service && c.ID == id {
				r.undo(c)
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
func (r *Reconciler) known() (all []frame.Control) {
	for _, status := range r.listed {
		all = append(all, status.Control)
	}
	for _, d := range r.directives {
		if d.Intent == enforced && !slices.ContainsFunc(all, d.is) {
			all = append(all, d.Control)
		}
	}
	return all
}

func (r *Reconciler) undo(c frame.Control) {
	if d := r.directiveFor(c); d != nil {
		d.Intent = undone
		return
	}
	if !c.Described() {
		c.Until = time.Now().Add(frame.LongestControl)
	}
	r.directives = append(r.directives, directive{Control: c, Intent: undone})
}

// is goes by the end as well, since a script that sets controls itself may use an id again.
func (d directive) is(c frame.Control) bool {
	endsDiffer := d.Described() && c.Described() && !d.Until.Equal(c.Until)
	return d.Service == c.Service && d.ID == c.ID && !endsDiffer
}

func (r *Reconciler) directiveFor(c frame.Control) *directive {
	if i := slices.IndexFunc(r.directives, func(d directive) bool { return d.is(c) }); i >= 0 {
		return &r.directives[i]
	}
	return nil
}

func (r *Reconciler) change(do func() error) error {
	r.mu.Lock()
	err := do()
	r.unsaved = r.unsaved || err == nil
	r.mu.Unlock()
	if err != nil {
		return err
	}
	if err := r.save(); err != nil {
		return fmt.Errorf("it is being done, but a restart of the dashboard would stop that: %w", err)
	}
	return nil
}

// save writes the directives if they have changed.
func (r *Reconciler) save() error {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	if !r.unsaved {
		r.mu.Unlock()
		return nil
	}
	state := stored{Version: fileVersion, Directives: slices.Clone(r.directives)}
	for i := range state.Directives {
		state.Directives[i].HeldBy = maps.Clone(state.Directives[i].HeldBy)
	}
	r.unsaved = false
	r.mu.Unlock()
	err := r.file.Write(state)
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unsaved = true
	}
	return err
}
