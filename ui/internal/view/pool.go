package view

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/ui/internal/chart"
)

// maxRows bounds a table whose first rows are the ones that matter.
const maxRows = 12

func (p *Page) subject() model.Subject {
	return model.Subject{PoolKey: p.Key(), Instance: p.Query.Get("instance")}
}

// stored is the subject as history knows it: a lone instance is the whole service.
func (p *Page) stored() model.Subject {
	of := p.subject()
	if q := p.pool(of.PoolKey); q != nil && len(q.Instances) == 1 && q.Instances[0].Instance == of.Instance {
		of.Instance = ""
	}
	return of
}

// detailCharts adds traffic, and the lifelines of the worst instance, to the usual charts.
func (p *Page) detailCharts(q *pool, t past) []chart.Chart {
	in := q.instances()[0].Instances[0]
	if p.Recording != nil {
		in = p.recordedWhole(q.PoolKey, in.Instance)
	}
	lifelines := chart.Lifelines(in, t.axis)
	if len(q.Instances) > 1 {
		lifelines.Of = in.Instance
	}
	return append(t.poolCharts(), chart.Traffic(t.Timeline, t.unmarked()), lifelines)
}

// recordedWhole includes the frames and events after the recording's worst moment.
func (p *Page) recordedWhole(key model.PoolKey, instance string) model.InstanceWindow {
	w, _ := p.Recording.Report.Pool(key)
	return w.Only(instance).Instances[0]
}

// instances splits the pool into one for each instance, worst first.
func (p *pool) instances() []*pool {
	each := make([]*pool, len(p.Instances))
	for i, in := range p.Instances {
		each[i] = p.only(in.Instance)
	}
	slices.SortStableFunc(each, func(a, b *pool) int { return slices.Compare(b.concern(), a.concern()) })
	return each
}

// site is the callers that share a call site, over all instances.
type site struct {
	stack  model.Stack
	count  int
	oldest model.Call
	// instance is where the oldest call is.
	instance string
}

// sites groups the callers that pick chooses by their call site, oldest first.
func (p *pool) sites(pick func(model.Callers) []model.CallGroup) []site {
	bySite := map[model.Site]site{}
	for _, in := range p.Fresh() {
		for _, group := range pick(in.Callers) {
			if len(group.Calls) == 0 {
				continue
			}
			s := bySite[group.Stack.Site()]
			if s.count == 0 || group.Calls[0].Age > s.oldest.Age {
				s.stack, s.oldest, s.instance = group.Stack, group.Calls[0], in.Instance
			}
			s.count += len(group.Calls)
			bySite[group.Stack.Site()] = s
		}
	}
	return slices.SortedFunc(maps.Values(bySite), func(a, b site) int {
		return cmp.Or(cmp.Compare(b.oldest.Age, a.oldest.Age), cmp.Compare(a.stack.Site().String(), b.stack.Site().String()))
	})
}

func holders(c model.Callers) []model.CallGroup { return c.Holders }
func waiters(c model.Callers) []model.CallGroup { return c.Waiters }

// settings lists each setting for one instance, or all its values where instances differ.
func (p *pool) settings() []figure {
	var list []figure
	add := func(label string, say func(model.InstanceWindow) string) {
		var values []string
		for _, in := range p.Instances {
			if value := say(in); !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		f := figure{label: label, value: sayList(values, 3), bad: len(values) > 1}
		if f.bad {
			f.note = "instances differ"
		}
		list = append(list, f)
	}
	timer := func(label string, pick func(model.Settings) model.Maybe[time.Duration]) {
		add(label, func(in model.InstanceWindow) string { return sayMaybe(pick(in.Settings), sayTimer) })
	}
	add("max", func(in model.InstanceWindow) string {
		if in.Settings.Unlimited {
			return "unlimited"
		}
		return sayMaybe(in.Settings.Max, model.SayNumber)
	})
	add("min idle", func(in model.InstanceWindow) string { return sayMaybe(in.Settings.MinIdle, model.SayNumber) })
	add("permits", sayGates)
	timer("max lifetime", func(s model.Settings) model.Maybe[time.Duration] { return s.MaxLifetime })
	timer("lifetime jitter", func(s model.Settings) model.Maybe[time.Duration] { return s.LifetimeJitter })
	timer("idle timeout", func(s model.Settings) model.Maybe[time.Duration] { return s.IdleTimeout })
	timer("keepalive", func(s model.Settings) model.Maybe[time.Duration] { return s.Keepalive })
	timer("acquire timeout", func(s model.Settings) model.Maybe[time.Duration] { return s.AcquireTimeout })
	timer("health check", func(s model.Settings) model.Maybe[time.Duration] { return s.HealthCheck })
	return append(list, figure{label: "wait budget", value: model.SayDuration(p.WaitBudget)})
}

func sayGates(in model.InstanceWindow) string {
	var gates []string
	for _, gate := range in.Gates {
		gates = append(gates, model.SayNumber(gate.Permits)+" at "+gate.Name)
	}
	return cmp.Or(sayList(gates, 3), "no gate")
}
