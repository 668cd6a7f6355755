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
	// order is nil for one that this dashboard neither applied nor undid.
	order *order
}

func (h held) undone() bool { return h.order != nil && h.order.Standing == undone }

// heldBy returns a process's controls. A feed may give only the id of one, which an order then describes.
func (k *Keeper) heldBy(p *process) []held {
	all := make([]held, len(p.Controls))
	for i, ack := range p.Controls {
		c := *cmp.Or(ack.Control, &frame.Control{ID: ack.ID})
		c.Service, c.Pool = cmp.Or(c.Service, p.service), cmp.Or(c.Pool, p.gatePools[c.Gate])
		o := k.orderFor(c)
		if o != nil && !c.Described() {
			c = o.Control
		}
		all[i] = held{c, ack.Problem, o}
	}
	return all
}

// observe notes who holds each order, and forgets those that are over.
func (k *Keeper) observe(snapshot report.Snapshot, processes []*process) {
	k.orders = slices.DeleteFunc(k.orders, func(o order) bool { return snapshot.Now.Sub(o.Until) > clockSlack })
	for _, p := range processes {
		if p.Stale {
			continue
		}
		holds, run := k.heldBy(p), holder{p.Target, p.Started}
		for i := range k.orders {
			o := &k.orders[i]
			if o.Service != p.service {
				continue
			}
			at := slices.IndexFunc(holds, func(h held) bool { return h.order == o })
			before, had := o.Holders[p.Instance]
			sameRun := had && before.Started.Equal(run.Started)
			switch {
			case at >= 0 && holds[at].problem == "" && !sameRun:
				if o.Holders == nil {
					o.Holders = map[string]holder{}
				}
				o.Holders[p.Instance], k.unsaved = run, true
			case at < 0 && had:
				// An instance forgets a control only by restarting. Otherwise another dashboard took it away.
				if sameRun && o.Standing == spreading {
					o.Standing = withdrawn
				}
				delete(o.Holders, p.Instance)
				k.unsaved = true
			}
		}
	}
}

// Statuses lists each control that an instance reports or is about to be given, oldest first.
// It must see every snapshot.
func (k *Keeper) Statuses(snapshot report.Snapshot) []report.ControlStatus {
	k.mu.Lock()
	defer k.mu.Unlock()
	processes := processesIn(snapshot)
	k.observe(snapshot, processes)

	var list listing
	for _, p := range processes {
		for _, h := range k.heldBy(p) {
			if !p.Stale || !h.Described() || h.Until.After(snapshot.Now) {
				status := list.of(h.Control, h.undone())
				status.Instances = append(status.Instances, k.reachOfHeld(p, h))
			}
		}
	}
	for _, o := range k.orders {
		if !o.Until.After(snapshot.Now) {
			continue
		}
		if o.Standing == spreading {
			list.of(o.Control, false)
		}
		for _, name := range slices.Sorted(maps.Keys(o.Holders)) {
			if unanswered(o.Holders[name].Target, snapshot.Targets) {
				status := list.of(o.Control, o.Standing == undone)
				status.Instances = append(status.Instances, report.ControlReach{Instance: name, Problem: notReporting})
			}
		}
	}
	for i := range list {
		k.addThoseWithout(&list[i], snapshot)
	}
	slices.SortStableFunc(list, func(a, b report.ControlStatus) int { return a.Since.Compare(b.Since) })
	k.listed = list
	return list
}

// listing has each control once.
type listing []report.ControlStatus

func (l *listing) of(c frame.Control, undoing bool) *report.ControlStatus {
	i := slices.IndexFunc(*l, func(s report.ControlStatus) bool { return order{Control: s.Control}.is(c) })
	if i < 0 {
		i, *l = len(*l), append(*l, report.ControlStatus{Control: c, Undoing: undoing})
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

func (k *Keeper) reachOfHeld(p *process, h held) report.ControlReach {
	problem := h.problem
	switch {
	case h.undone():
		problem = cmp.Or(k.obstacle(p), notAnswered)
	case p.Stale:
		problem = notReporting
	}
	return report.ControlReach{Instance: p.Instance, Taken: problem == "", Problem: problem}
}

// addThoseWithout adds the instances of a control's pool that do not hold it, with the reason.
func (k *Keeper) addThoseWithout(status *report.ControlStatus, snapshot report.Snapshot) {
	if !status.Undoing {
		holds := make(map[string]bool, len(status.Instances))
		for _, reach := range status.Instances {
			holds[reach.Instance] = true
		}
		o := k.orderFor(status.Control)
		pool, _ := snapshot.Pool(status.PoolKey)
		for _, in := range pool.Instances {
			if holds[in.Instance] {
				continue
			}
			problem := "it does not hold this control; apply it again to reach every instance"
			if o != nil && o.Standing == spreading {
				problem = cmp.Or(k.obstacle(&process{Presence: in.Presence, service: pool.Service}), notAnswered)
			}
			status.Instances = append(status.Instances, report.ControlReach{Instance: in.Instance, Problem: problem})
		}
	}
	slices.SortFunc(status.Instances, func(a, b report.ControlReach) int { return cmp.Compare(a.Instance, b.Instance) })
}
