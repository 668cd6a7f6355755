package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Asked is the answer to a form on the Advice page. It is rendered once, and live updates leave it alone.
type Asked struct {
	Forecast *report.Forecast
	// Control is the one to preview, and Reach says which instances would take it.
	Control *frame.Control
	Reach   []report.ControlReach
	// Each problem stands in for its answer.
	ForecastProblem, ControlProblem error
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
		note := tally(p.Report.AdviceOn(q.PoolKey))
		choices = append(choices, choice{name: q.String(), link: p.poolLink("/advice", q.PoolKey), note: note, chosen: q == chosen})
	}
	if more := len(p.pools) - len(pools); more > 0 {
		choices = append(choices, choice{name: words.Number(more) + " more…", link: p.link("/pools")})
	}
	return choices
}

// tally sums advice up in a few words.
func tally(advice report.Advice) string {
	var changes, kept int
	for _, r := range advice.Settings {
		if r.IsChange() {
			changes++
		} else if r.Recommended.IsKnown() {
			kept++
		}
	}
	switch {
	case changes > 0:
		return words.Count(changes, "change")
	case kept > 0:
		return "no change"
	default:
		return "none yet"
	}
}

// byUrgency puts changes first and withheld advice last.
func byUrgency(settings []report.Recommendation) []report.Recommendation {
	rank := func(r report.Recommendation) int {
		return slices.Index([]bool{r.IsChange(), r.Recommended.IsKnown(), true}, true)
	}
	return slices.SortedStableFunc(slices.Values(settings), func(a, b report.Recommendation) int { return rank(a) - rank(b) })
}

func saySetting(name report.Setting, value frame.Maybe[float64]) string {
	return sayMaybe(value, name.Say)
}

func sayCurrent(r report.Recommendation) string {
	if r.Name == report.SettingPermits && r.Current.Or(0) == 0 && r.Temporary == nil {
		return "no gate"
	}
	if r.Unlimited {
		return "unlimited"
	}
	return saySetting(r.Name, r.Current)
}

// adviceAt returns the advice on one gate's permits.
func adviceAt(advice report.Advice, gate string) report.Recommendation {
	for _, r := range advice.Gates() {
		if r.Gate == gate && !r.NewGate {
			return r
		}
	}
	return report.Recommendation{}
}

func sayAdvised(r report.Recommendation) string {
	if value := r.Recommended.Or(r.Current.Or(0)); value > 0 {
		return fmt.Sprintf("%.0f", value)
	}
	return ""
}

func (p *Page) evidenceFor(key frame.PoolKey) (report.Incident, bool) {
	if p.History != nil {
		for _, incident := range p.History.Incidents() {
			if incident.Evidence && incident.PoolKey == key {
				return incident, true
			}
		}
	}
	return report.Incident{}, false
}
