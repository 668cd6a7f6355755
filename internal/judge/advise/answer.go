package advise

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// answer is the advice on one setting, before it is withheld, kept or set.
type answer report.Recommendation

func count(name report.Setting, now frame.Maybe[int]) answer {
	return answer{Name: name, Current: frame.KnownIf(now.IsKnown(), float64(now.Or(0)))}
}

func timer(name report.Setting, now frame.Maybe[time.Duration]) answer {
	return answer{Name: name, Current: frame.KnownIf(now.IsKnown(), now.Or(0).Seconds())}
}

func (a answer) withhold(why string, args ...any) report.Recommendation {
	return report.Recommendation{Name: a.Name, Current: a.Current, Why: fmt.Sprintf(why, args...)}
}

func (a answer) keep(why string, args ...any) report.Recommendation {
	return report.Recommendation{Name: a.Name, Current: a.Current, Recommended: a.Current, Why: fmt.Sprintf(why, args...)}
}

func (a answer) set(value float64, why string, args ...any) report.Recommendation {
	return report.Recommendation{Name: a.Name, Current: a.Current, Recommended: frame.Known(value), Why: fmt.Sprintf(why, args...)}
}

// lacking withholds a setting that the driver does not have, in its own words if it has any.
func (p *plan) lacking(a answer, what string) report.Recommendation {
	return a.withhold("%s", cmp.Or(p.Driver.Lacks[a.Name], "This driver has no "+what+"."))
}

// afterAdvice is the value that a setting will have once the advice is taken.
func afterAdvice(r report.Recommendation) (float64, bool) {
	if value, known := r.Recommended.Get(); known {
		return value, true
	}
	return r.Current.Get()
}

func duration(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds * float64(time.Second)))
}

func say(d time.Duration) string { return words.Duration(d) }

// tolerance keeps 160 ÷ 0.8 from rounding up to 201.
const tolerance = 1e-9

func roundUp(x float64) int   { return int(math.Ceil(x - tolerance)) }
func roundDown(x float64) int { return int(math.Floor(x + tolerance)) }

// roundTimer cuts a timer down to a figure that a person would write.
func roundTimer(d time.Duration) time.Duration {
	for _, unit := range []time.Duration{time.Minute, time.Second, 100 * time.Millisecond} {
		if d >= 5*unit {
			return d.Truncate(unit)
		}
	}
	return d.Truncate(time.Millisecond)
}
