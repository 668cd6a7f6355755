package alerts

import (
	"cmp"

	"github.com/poolwatch/poolwatch/internal/model"
)

var targetDown = &definition{
	name:     "PoolwatchTargetDown",
	severity: model.SeverityWarning,
	headline: "the source has gone silent",
	when:     "A source has been silent for three of its intervals, and at least 3 s.",
	do:       "Its pools are not being watched. Check that it is running, and that the dashboard can reach it.",
	target: func(t model.Target) *harm {
		if !t.Down {
			return nil
		}
		return &harm{description: cmp.Or(t.Problem, "It does not answer.")}
	},
}

var watchdog = &definition{
	name:     "PoolwatchWatchdog",
	severity: model.SeverityNone,
	headline: "Alerting works",
	when:     "Always, so that its absence can be noticed.",
	do:       "Route this to a service that pages when it stops arriving.",
	always:   true,
}
