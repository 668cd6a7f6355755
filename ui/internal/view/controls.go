package view

import (
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/model"
)

func (p *pool) gateNames() []string {
	var names []string
	for _, in := range p.Instances {
		for _, gate := range in.Gates {
			names = append(names, gate.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *Page) controlsOn(key model.PoolKey) []model.ControlStatus {
	return slices.DeleteFunc(slices.Clone(p.Report.Controls), func(c model.ControlStatus) bool { return c.PoolKey != key })
}

func sayControl(c model.Control) string {
	if c.Kind == model.ControlPermits {
		return fmt.Sprintf("%s at %s", model.SayCount(c.Value, "permit"), c.Gate)
	}
	return model.SayCount(c.Value, "connection") + " kept warm"
}

func sayReach(c model.ControlStatus) string {
	taken := 0
	for _, reach := range c.Instances {
		if reach.Taken {
			taken++
		}
	}
	return fmt.Sprintf("taken by %d of %s", taken, model.SayCount(len(c.Instances), "instance"))
}

// preview says what a control comes to over the whole fleet, and what speaks against it.
func (p *pool) preview(c model.Control) (total string, cautions []string) {
	sum, present := c.Value*len(p.Instances), int(p.Summary(nowSpan).Total.Last)
	if c.Kind == model.ControlPermits {
		present = p.permitsAt(c.Gate)
	}
	total = fmt.Sprintf("%s × %s = %s in all, against %s now.",
		model.SayNumber(c.Value), model.SayCount(len(p.Instances), "instance"), model.SayNumber(sum), model.SayNumber(present))

	var deaf, small []string
	for _, in := range p.Instances {
		if !in.TakesControls {
			deaf = append(deaf, in.Instance)
		}
		if limit, ok := in.Settings.Max.Get(); ok && c.Value > limit {
			small = append(small, in.Instance)
		}
	}
	if len(deaf) > 0 {
		cautions = append(cautions, "It will not reach "+sayList(deaf, 3)+": the Watcher there has no control token.")
	}
	if len(small) > 0 {
		cautions = append(cautions, "It is above the pool’s maximum on "+sayList(small, 3)+".")
	}
	for _, budget := range p.Budgets {
		if sum > budget.Allowed {
			cautions = append(cautions, "It is above the "+model.SayCount(budget.Allowed, "connection")+" that "+budget.Owner()+" allows.")
		}
	}
	return total, cautions
}

func (p *pool) permitsAt(name string) (permits int) {
	for _, in := range p.Instances {
		for _, gate := range in.Gates {
			if gate.Name == name {
				permits += gate.Permits
			}
		}
	}
	return permits
}
