package alerts

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// shedFor leaves out the first rush of a sale, which is what a gate is for.
	shedFor = time.Minute
	// shedSpan is what the share is taken over, so that a lull between two waves does not start the minute again.
	shedSpan = 10 * time.Second
)

var gateShedding = &definition{
	name:     "GateShedding",
	severity: report.SeverityWarning,
	headline: "its gate keeps refusing callers",
	when:     "A gate has refused more than `shed_share` of its callers for a minute.",
	do:       "If the load is expected, see on the Advice page whether the database has room for more permits. If not, find who sends it.",
	lingers:  true,
	pool: func(p poolView) *trouble {
		shed := p.Shedding(shedSpan)
		if !shed.Exceeds(p.limits.ShedShare) {
			return nil
		}
		return &trouble{
			until: shed.Until, mustLast: shedFor + p.Now.Sub(shed.Until), instances: shed.Instances,
			description: fmt.Sprintf("The gate %s refused %s of its callers in the last %s: %s of %s.",
				shed.Gate, words.Share(shed.Share()), words.Duration(shedSpan), words.Number(shed.Refused), words.Number(shed.Callers)),
		}
	},
	ruleSays: `A gate refuses {{ $value | humanizePercentage }} of its callers.`,
	ruleFor:  shedFor,
	rule: func(q query) string {
		// The last two scrapes alone, or one short burst would count for as long as the window.
		each := query{Thresholds: q.Thresholds, by: q.by + ", " + metrics.LabelGate}
		rate := func(matchers string) string {
			return each.sum(each.over("irate", matching(metrics.GateCallers, matchers)))
		}
		return q.max(block(above(rate(`outcome=~"queue_full|timed_out"`)+"\n/\n"+rate(`pool!=""`), number(q.ShedShare))))
	},
}
