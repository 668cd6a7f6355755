package view

import (
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// controlsFrom lists all the controls, those on the given pool first.
func (p *Page) controlsFrom(key frame.PoolKey) []report.ControlStatus {
	own := where(p.Report.Controls, func(c report.ControlStatus) bool { return c.PoolKey == key })
	others := where(p.Report.Controls, func(c report.ControlStatus) bool { return c.PoolKey != key })
	return append(own, others...)
}

// typed returns what the reader sent in a field of this control's form, or else its default.
func (p *Page) typed(c frame.Control, field, otherwise string) string {
	if p.Query.Get("kind") == string(c.Kind) && p.Query.Get("gate") == c.Gate && p.Query.Has(field) {
		return p.Query.Get(field)
	}
	return otherwise
}

func (p *Page) undoLink(c frame.Control) string {
	return p.link("/controls/") + url.PathEscape(c.ID) + "/undo"
}

func sayControl(c frame.Control) string {
	if !c.Described() {
		return "A control that its instance does not describe"
	}
	if c.Kind == frame.ControlPermits {
		return fmt.Sprintf("%s at %s", words.Count(c.Value, "permit"), c.Gate)
	}
	return words.Count(c.Value, "connection") + " kept warm"
}

func sayReach(c report.ControlStatus) string {
	if c.Undoing {
		return "undone, but still held by " + words.Count(len(c.Instances), "instance")
	}
	taken := where(c.Instances, func(reach report.ControlReach) bool { return reach.Taken })
	return fmt.Sprintf("taken by %d of %s", len(taken), words.Count(len(c.Instances), "instance"))
}

// preview says what a control comes to over the whole fleet, and what speaks against it.
func (p *pool) preview(c frame.Control, reach []report.ControlReach) (total string, cautions []string) {
	sum := c.Value * len(p.Instances)
	present := int(p.Summary(nowSpan).Total.Last)
	if c.Kind == frame.ControlPermits {
		present = p.permitsAt(c.Gate)
	}
	total = fmt.Sprintf("%s × %s = %s in all, against %s now.",
		words.Number(c.Value), words.Count(len(p.Instances), "instance"), words.Number(sum), words.Number(present))

	var small []string
	for _, in := range p.Instances {
		if limit, ok := in.Settings.Max.Get(); ok && c.Value > limit {
			small = append(small, in.Instance)
		}
	}
	cautions = sayUnreached(reach)
	if len(small) > 0 {
		cautions = append(cautions, "It is above the pool’s maximum on "+words.List(small, 3)+".")
	}
	for _, budget := range p.Budgets {
		if sum > budget.Allowed {
			cautions = append(cautions, "It is above the "+words.Count(budget.Allowed, "connection")+" that "+budget.Owner()+" allows.")
		}
	}
	return total, cautions
}

// sayUnreached has a sentence for each reason why some instances would not take a control.
func sayUnreached(reach []report.ControlReach) (sentences []string) {
	byProblem := map[string][]string{}
	for _, r := range reach {
		byProblem[r.Problem] = append(byProblem[r.Problem], r.Instance)
	}
	if len(byProblem[""]) == 0 {
		sentences = append(sentences, "No instance will take it now.")
	}
	delete(byProblem, "")
	for _, problem := range slices.Sorted(maps.Keys(byProblem)) {
		sentences = append(sentences, "It will not reach "+words.List(byProblem[problem], 3)+": "+problem+".")
	}
	return sentences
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
