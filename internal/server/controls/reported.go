package controls

import (
	"cmp"
	"maps"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// process is one instance of a service, whatever number of pools it has.
type process struct {
	report.Presence
	service string
	// gatePools has the pool of each of its gates.
	gatePools map[string]string
}

// processesIn returns the instances that take controls.
func processesIn(snapshot report.Snapshot) []*process {
	var all []*process
	seen := map[[2]string]*process{}
	for _, pool := range snapshot.Pools {
		for i := range pool.Instances {
			in := &pool.Instances[i]
			if !in.TakesControls {
				continue
			}
			key := [2]string{pool.Service, in.Instance}
			if seen[key] == nil {
				seen[key] = &process{Presence: in.Presence, service: pool.Service, gatePools: map[string]string{}}
				all = append(all, seen[key])
			}
			for _, gate := range in.Gates {
				seen[key].gatePools[gate.Name] = pool.Pool
			}
		}
	}
	return all
}

// held is a control that an instance reports.
type held struct {
	frame.Control
	problem string
	// directive is nil for one that this dashboard neither applied nor undid.
	directive *directive
}

func (h held) undone() bool { return h.directive != nil && h.directive.Intent == undone }

// heldBy returns a process's controls. A feed may give only the id of one, which a directive then describes.
func (r *Reconciler) heldBy(p *process) []held {
	all := make([]held, len(p.Controls))
	for i, ack := range p.Controls {
		c := *cmp.Or(ack.Control, &frame.Control{ID: ack.ID})
		c.Service, c.Pool = cmp.Or(c.Service, p.service), cmp.Or(c.Pool, p.gatePools[c.Gate])
		d := r.directiveFor(c)
		if d != nil && !c.Described() {
			c = d.Control
		}
		all[i] = held{c, ack.Problem, d}
	}
	return all
}

// observe notes who holds each directive, and forgets those that are over.
func (r *Reconciler) observe(snapshot report.Snapshot, processes []*process) {
	r.directives = slices.DeleteFunc(r.directives, func(d directive) bool { return snapshot.Now.Sub(d.Until) > clockSlack })
	for _, p := range processes {
		if p.Stale {
			continue
		}
		holds := r.heldBy(p)
		run := instanceRun{p.Target, p.Started}
		for i := range r.directives {
			d := &r.directives[i]
			if d.Service != p.service {
				continue
			}
			at := slices.IndexFunc(holds, func(h held) bool { return h.directive == d })
			before, had := d.HeldBy[p.Instance]
			sameRun := had && before.Started.Equal(run.Started)
			switch {
			case at >= 0 && holds[at].problem == "" && !sameRun:
				if d.HeldBy == nil {
					d.HeldBy = map[string]instanceRun{}
				}
				d.HeldBy[p.Instance] = run
				r.unsaved = true
			case at < 0 && had:
				// An instance forgets a control only by restarting. Otherwise another dashboard took it away.
				if sameRun && d.Intent == enforced {
					d.Intent = withdrawn
				}
				delete(d.HeldBy, p.Instance)
				r.unsaved = true
			}
		}
	}
}

// Statuses lists each control that an instance reports or is about to be given, oldest first.
// It must see every snapshot.
func (r *Reconciler) Statuses(snapshot report.Snapshot) []report.ControlStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	processes := processesIn(snapshot)
	r.observe(snapshot, processes)

	var list listing
	for _, p := range processes {
		for _, h := range r.heldBy(p) {
			if !p.Stale || !h.Described() || h.Until.After(snapshot.Now) {
				status := list.of(h.Control, h.undone())
				status.Instances = append(status.Instances, r.reachOfHeld(p, h))
			}
		}
	}
	for _, d := range r.directives {
		if !d.Until.After(snapshot.Now) {
			continue
		}
		if d.Intent == enforced {
			list.of(d.Control, false)
		}
		for _, name := range slices.Sorted(maps.Keys(d.HeldBy)) {
			if unanswered(d.HeldBy[name].Target, snapshot.Targets) {
				status := list.of(d.Control, d.Intent == undone)
				status.Instances = append(status.Instances, report.ControlReach{Instance: name, Problem: notReporting})
			}
		}
	}
	for i := range list {
		r.addThoseWithout(&list[i], snapshot)
	}
	slices.SortStableFunc(list, func(a, b report.ControlStatus) int { return a.Since.Compare(b.Since) })
	r.listed = list
	return list
}

// listing has each control once.
type listing []report.ControlStatus

func (l *listing) of(c frame.Control, undoing bool) *report.ControlStatus {
	i := slices.IndexFunc(*l, func(s report.ControlStatus) bool { return directive{Control: s.Control}.is(c) })
	if i < 0 {
		i = len(*l)
		*l = append(*l, report.ControlStatus{Control: c, Undoing: undoing})
	}
	if !(*l)[i].Described() {
		(*l)[i].Control = c
	}
	return &(*l)[i]
}

// unanswered reports whether a target is listed, and has not answered since the dashboard started.
func unanswered(name string, targets []report.Target) bool {
	return slices.ContainsFunc(targets, func(t report.Target) bool { return t.Name == name && t.LastSeen.IsZero() })
}

func (r *Reconciler) reachOfHeld(p *process, h held) report.ControlReach {
	problem := h.problem
	switch {
	case h.undone():
		problem = cmp.Or(r.obstacle(p), notAnswered)
	case p.Stale:
		problem = notReporting
	}
	return report.ControlReach{Instance: p.Instance, Taken: problem == "", Problem: problem}
}

// addThoseWithout adds the instances of a control's pool that do not hold it, with the reason.
func (r *Reconciler) addThoseWithout(status *report.ControlStatus, snapshot report.Snapshot) {
	if !status.Undoing {
		holds := make(map[string]bool, len(status.Instances))
		for _, reach := range status.Instances {
			holds[reach.Instance] = true
		}
		d := r.directiveFor(status.Control)
		pool, _ := snapshot.Pool(status.PoolKey)
		for _, in := range pool.Instances {
			if holds[in.Instance] {
				continue
			}
			problem := "it does not hold this control; apply it again to reach every instance"
			if d != nil && d.Intent == enforced {
				problem = cmp.Or(r.obstacle(&process{Presence: in.Presence, service: pool.Service}), notAnswered)
			}
			status.Instances = append(status.Instances, report.ControlReach{Instance: in.Instance, Problem: problem})
		}
	}
	slices.SortFunc(status.Instances, func(a, b report.ControlReach) int { return cmp.Compare(a.Instance, b.Instance) })
}
