package knee

import (
	"fmt"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// barWidth is the length of the best throughput's bar.
const barWidth = 40

// Text draws a sweep's curve and says where its knee is.
func Text(sweep report.Sweep) string {
	var best float64
	for _, p := range sweep.Curve {
		best = max(best, p.Throughput)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%7s  %10s  %8s\n", "clients", "a second", "latency")
	for _, p := range sweep.Curve {
		fmt.Fprintf(&text, "%7d  %10s  %8s  %s", p.Concurrency, words.Number(p.Throughput),
			words.Seconds(p.Latency), strings.Repeat("█", int(barWidth*p.Throughput/best+0.5)))
		if frame.Known(p.Concurrency) == sweep.Knee {
			text.WriteString(" ← knee")
		}
		text.WriteString("\n")
	}
	if knee, found := sweep.Knee.Get(); found {
		fmt.Fprintf(&text, "\nThe knee is %d: the least concurrency that reaches 95%% of the best throughput.\n", knee)
	} else {
		fmt.Fprintf(&text, "\nNo knee was found: throughput was still rising when the sweep ended, since %s.\n", sweep.Ended)
	}
	return text.String()
}
