package advise

import (
	"fmt"
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// The three kinds of answer.

func withhold(name report.Setting, current frame.Maybe[float64], why string, args ...any) report.Recommendation {
	return report.Recommendation{Name: name, Current: current, Why: fmt.Sprintf(why, args...)}
}

func keep(name report.Setting, current frame.Maybe[float64], why string, args ...any) report.Recommendation {
	return report.Recommendation{Name: name, Current: current, Recommended: current, Why: fmt.Sprintf(why, args...)}
}

func set(name report.Setting, current frame.Maybe[float64], value float64, why string, args ...any) report.Recommendation {
	return report.Recommendation{Name: name, Current: current, Recommended: frame.Known(value), Why: fmt.Sprintf(why, args...)}
}

// settled is the value that a setting will have once the advice is taken.
func settled(r report.Recommendation) (float64, bool) {
	if value, known := r.Recommended.Get(); known {
		return value, true
	}
	return r.Current.Get()
}

func count(n frame.Maybe[int]) frame.Maybe[float64] {
	return frame.KnownIf(n.IsKnown(), float64(n.Or(0)))
}

func timer(d frame.Maybe[time.Duration]) frame.Maybe[float64] {
	return frame.KnownIf(d.IsKnown(), d.Or(0).Seconds())
}

func duration(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds * float64(time.Second)))
}

func say(d time.Duration) string { return words.Duration(d) }

// tolerance keeps 160 ÷ 0.8 from rounding up to 201.
const tolerance = 1e-9

func ceil(x float64) int  { return int(math.Ceil(x - tolerance)) }
func floor(x float64) int { return int(math.Floor(x + tolerance)) }

// round cuts a timer down to a figure that a person would write.
func round(d time.Duration) time.Duration {
	for _, unit := range []time.Duration{time.Minute, time.Second, 100 * time.Millisecond} {
		if d >= 5*unit {
			return d.Truncate(unit)
		}
	}
	return d.Truncate(time.Millisecond)
}
