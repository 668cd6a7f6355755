package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/ui/internal/chart"
)

// maxRows bounds a table whose first rows are the ones that matter.
const maxRows = 12

func (p *Page) subject() report.Subject {
	return report.Subject{PoolKey: p.Key(), Instance: p.Query.Get("instance")}
}

// detailCharts adds traffic, and the lifelines of the worst instance, to the usual charts.
func (p *Page) detailCharts(ctx context.Context, q *pool, t past) []chart.Chart {
	in := q.instances()[0].Instances[0]
	if p.Recording != nil {
		// The recording also has the frames and events after its worst moment.
		whole, _ := p.Recording.Report.Pool(q.PoolKey)
		in = whole.Only(in.Instance).Instances[0]
	}
	var closes []frame.Event
	if p.Recording == nil && p.History != nil && t.axis.Length() > defaultSpan {
		// The other charts say what is wrong with history.
		closes, _ = p.History.Closes(ctx, report.Subject{PoolKey: q.PoolKey, Instance: in.Instance}, t.axis.Range)
	}
	lifelines := chart.Lifelines(in, closes, t.axis)
	if len(q.Instances) > 1 {
		lifelines.Of = in.Instance
	}
	return append(p.poolCharts(t), chart.Traffic(t.Timeline, t.unmarked()), lifelines)
}

// instances splits the pool into one for each instance, worst first.
func (p *pool) instances() []*pool {
	each := make([]*pool, len(p.Instances))
	for i, in := range p.Instances {
		each[i] = p.only(in.Instance)
	}
	slices.SortStableFunc(each, func(a, b *pool) int { return b.urgency() - a.urgency() })
	return each
}

// settings lists each setting for one instance, or all its values where instances differ.
func (p *pool) settings() []figure {
	var list []figure
	add := func(label string, say func(report.InstanceWindow) string) {
		var values []string
		for _, in := range p.Instances {
			values = appendNew(values, say(in))
		}
		f := figure{label: label, value: words.List(values, 3), bad: len(values) > 1}
		if f.bad {
			f.note = "instances differ"
		}
		list = append(list, f)
	}
	timer := func(label string, pick func(frame.Settings) frame.Maybe[time.Duration]) {
		add(label, func(in report.InstanceWindow) string { return sayMaybe(pick(in.Settings), words.Timer) })
	}
	add("max", func(in report.InstanceWindow) string {
		if in.Settings.Unlimited {
			return "unlimited"
		}
		return sayMaybe(in.Settings.Max, words.Number)
	})
	add("min idle", func(in report.InstanceWindow) string { return sayMaybe(in.Settings.MinIdle, words.Number) })
	add("permits", sayGates)
	timer("max lifetime", func(s frame.Settings) frame.Maybe[time.Duration] { return s.MaxLifetime })
	timer("lifetime jitter", func(s frame.Settings) frame.Maybe[time.Duration] { return s.LifetimeJitter })
	timer("idle timeout", func(s frame.Settings) frame.Maybe[time.Duration] { return s.IdleTimeout })
	timer("keepalive", func(s frame.Settings) frame.Maybe[time.Duration] { return s.Keepalive })
	timer("acquire timeout", func(s frame.Settings) frame.Maybe[time.Duration] { return s.AcquireTimeout })
	timer("health check", func(s frame.Settings) frame.Maybe[time.Duration] { return s.HealthCheck })
	return append(list, figure{label: "wait budget", value: words.Duration(p.WaitBudget)})
}

func sayGates(in report.InstanceWindow) string {
	var gates []string
	for _, gate := range in.Gates {
		switch {
		case gate.Adaptive:
			// The limit that it has found is each instance's own, and the chart draws it.
			gates = append(gates, "adaptive, up to "+words.Number(gate.Setting())+" at "+gate.Name)
		case gate.Permits != gate.Setting():
			gates = append(gates, words.Number(gate.Setting())+" at "+gate.Name+", "+words.Number(gate.Permits)+" by a control")
		default:
			gates = append(gates, words.Number(gate.Permits)+" at "+gate.Name)
		}
	}
	return cmp.Or(words.List(gates, 3), "no gate")
}
