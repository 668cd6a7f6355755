package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// Asked is the answer to a form on the Advice page. It is rendered once, and live updates leave it alone.
type Asked struct {
	Forecast *model.Forecast
	// Control is the one to preview, and Reach says which instances would take it.
	Control *model.Control
	Reach   []model.ControlReach
	// Each problem stands in for its answer.
	ForecastProblem, ControlProblem error
}

func (p *Page) adviceOn(key model.PoolKey) model.Advice {
	for _, advice := range p.Report.Advice {
		if advice.PoolKey == key {
			return advice
		}
	}
	return model.Advice{PoolKey: key}
}

// adviceChoices offers the chosen pool and the worst of the others.
func (p *Page) adviceChoices(chosen *pool) []choice {
	pools := slices.Clone(first(p.pools, maxRows))
	if !slices.Contains(pools, chosen) {
		pools[len(pools)-1] = chosen
	}
	slices.SortFunc(pools, func(a, b *pool) int { return cmp.Compare(a.String(), b.String()) })
	var choices []choice
	for _, q := range pools {
		choices = append(choices, choice{name: q.String(), link: p.poolLink("/advice", q.PoolKey), note: tally(q.Driver(), p.adviceOn(q.PoolKey)), chosen: q == chosen})
	}
	if more := len(p.pools) - len(pools); more > 0 {
		choices = append(choices, choice{name: model.SayNumber(more) + " more…", link: p.link("/pools")})
	}
	return choices
}

// tally sums advice up in a few words.
func tally(driver model.Driver, advice model.Advice) string {
	changes, kept := 0, 0
	for _, r := range advice.Settings {
		if r.IsChange() {
			changes++
		} else if r.Recommended.IsKnown() {
			kept++
		}
	}
	switch {
	case !driver.GetsAdvice():
		return "no advice"
	case changes > 0:
		return model.SayCount(changes, "change")
	case kept > 0:
		return "no change"
	default:
		return "none yet"
	}
}

// byUrgency puts changes first and withheld advice last.
func byUrgency(settings []model.Recommendation) []model.Recommendation {
	rank := func(r model.Recommendation) int {
		return slices.Index([]bool{r.IsChange(), r.Recommended.IsKnown(), true}, true)
	}
	return slices.SortedStableFunc(slices.Values(settings), func(a, b model.Recommendation) int { return rank(a) - rank(b) })
}

func saySetting(name model.Setting, value model.Maybe[float64]) string {
	return sayMaybe(value, func(v float64) string {
		if name.IsDuration() {
			return sayTimer(time.Duration(v * float64(time.Second)))
		}
		return model.SayNumber(v)
	})
}

func sayCurrent(r model.Recommendation) string {
	if r.Name == model.SettingPermits && r.Current.Or(0) == 0 {
		return "no gate"
	}
	return saySetting(r.Name, r.Current)
}

// proposal is what a form's field starts with: what the reader last asked, or else the advice.
func (p *Page) proposal(field string, r model.Recommendation) string {
	if p.Query.Has(field) {
		return p.Query.Get(field)
	}
	return sayAdvised(r)
}

func sayAdvised(r model.Recommendation) string {
	if value := r.Recommended.Or(r.Current.Or(0)); value > 0 {
		return fmt.Sprintf("%.0f", value)
	}
	return ""
}

// comparison is one row of a forecast.
type comparison struct{ label, current, proposed string }

func compare(f model.Forecast) []comparison {
	a, b := f.Current, f.Proposed
	return []comparison{
		{"wait p99", model.SayDuration(a.WaitP99), model.SayDuration(b.WaitP99)},
		{"served", model.SayNumber(a.Served), model.SayNumber(b.Served)},
		{"timeouts", model.SayNumber(a.Timeouts), model.SayNumber(b.Timeouts)},
		{"rejected", model.SayNumber(a.Rejected), model.SayNumber(b.Rejected)},
		{"peak connections", model.SayNumber(a.PeakConnections), model.SayNumber(b.PeakConnections)},
	}
}

func (p *Page) evidenceFor(key model.PoolKey) (model.Incident, bool) {
	if p.History != nil {
		for _, incident := range p.History.Incidents() {
			if incident.Evidence && incident.PoolKey == key {
				return incident, true
			}
		}
	}
	return model.Incident{}, false
}
