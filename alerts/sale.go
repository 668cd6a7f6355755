package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// saleSpan is what a sale's rates and means are taken over.
	saleSpan = 30 * time.Second
	// backlogAge tells a backlog from entries that are merely on their way.
	backlogAge = time.Second
	// bestRateSpan is how far back a rule looks for the best rate. The dashboard remembers it while it runs.
	bestRateSpan = 6 * time.Hour
	// fewestDisagreements lets one audit race with the orders in flight.
	fewestDisagreements = 2
)

// saleView is what a sale's alerts are judged on.
type saleView struct {
	report.SaleWindow
	limits Thresholds
	// recent sums up saleSpan, and latest is the newest frame.
	recent, latest frame.SaleFrame
	// bestRate is the most orders a minute seen over any saleSpan.
	bestRate float64
}

func (s saleView) ordersPerMinute() float64 {
	return float64(s.recent.Orders) / max(s.recent.Span, saleSpan).Minutes()
}

// ofBroker is a sentence to follow a description, or empty for a sale without a broker.
func (s saleView) ofBroker() string {
	at := slices.IndexFunc(s.Instances, func(in report.SaleInstance) bool { return in.Broker != "" })
	if at < 0 {
		return ""
	}
	text := fmt.Sprintf(" %s holds %s of the queued", s.Instances[at].Broker, words.Number(s.latest.Broker.Backlog.Last))
	if failures := s.recent.Broker.Failures; failures > 0 {
		text += fmt.Sprintf(", and %s to it failed in %s", words.Count(failures, "call"), words.Duration(s.recent.Span))
	}
	return text + "."
}

func (s saleView) silent([]string) bool {
	return !slices.ContainsFunc(s.Instances, func(in report.SaleInstance) bool { return !in.Stale })
}

var saleQueueNearlyFull = &definition{
	name:     "SaleQueueNearlyFull",
	severity: report.SeverityWarning,
	headline: "the sale's queue is nearly full",
	when:     "A product's queue is above `queue_share` of its capacity for `queue_for`, or turns buyers away because it is full.",
	do:       "See whether consumers keep up; raise the capacity only if the longer delay is acceptable.",
	lingers:  true,
	sale: func(s saleView) *trouble {
		switch {
		case s.recent.QueueFull > 0:
			return &trouble{description: fmt.Sprintf("The full queue turned away %s in %s.",
				words.Count(s.recent.QueueFull, "buyer"), words.Duration(s.recent.Span)) + s.ofBroker()}
		case s.latest.QueueUse > s.limits.QueueShare:
			return &trouble{mustLast: s.limits.QueueFor, description: fmt.Sprintf("The fullest queue is at %s of its capacity.", words.Share(s.latest.QueueUse)) + s.ofBroker()}
		default:
			return nil
		}
	},
	ruleSays: `The fullest queue has long been near its capacity, or is turning buyers away.`,
	rule: func(q query) string {
		return anyOf(
			above(q.increase(metrics.SaleQueueFull), "0"),
			allOf(
				above(q.max(fmt.Sprintf("min_over_time(%s[%s])", metrics.SaleQueueUse, span(q.QueueFor))), number(q.QueueShare)),
				above(q.max(fmt.Sprintf("%s offset %s", metrics.SaleQueueUse, span(q.QueueFor))), number(q.QueueShare)),
			),
		)
	},
}

var saleQueueDelayHigh = &definition{
	name:     "SaleQueueDelayHigh",
	severity: report.SeverityCritical,
	headline: "buyers wait too long for their orders",
	when:     "The mean delay from queue to order, the age of the oldest entry, or that of the oldest result not yet published to the broker, is above `queue_delay`.",
	do:       "Check that consumers are running, and what the orders' pool and the database are waiting for.",
	lingers:  true,
	sale: func(s saleView) *trouble {
		mean := s.recent.Stages[frame.StageQueue].Latency.Mean()
		switch results := s.latest.Broker; {
		case max(mean, s.latest.OldestEntry) > s.limits.QueueDelay:
			return &trouble{description: fmt.Sprintf("The oldest of %s queued has waited %s; recent orders took %s on average.",
				words.Number(s.latest.QueueDepth.Last), words.Duration(s.latest.OldestEntry), words.Duration(mean)) + s.ofBroker()}
		case results.OldestResult > s.limits.QueueDelay:
			return &trouble{description: fmt.Sprintf("The oldest of %s has waited %s to be published, so payment has not heard of it.",
				words.Count(results.ResultsWaiting.Last, "result"), words.Duration(results.OldestResult)) + s.ofBroker()}
		default:
			return nil
		}
	},
	ruleSays: `Buyers wait {{ $value | humanizeDuration }} for their orders, or for their results to be published.`,
	rule: func(q query) string {
		delay := func(part string) string { return q.rate(matching(metrics.SaleStageLatency.Name+part, `stage="queue"`)) }
		limit := number(q.QueueDelay.Seconds())
		return anyOf(above(q.peak(metrics.SaleOldestEntry), limit), above(delay("_sum")+" / "+delay("_count"), limit), above(q.peak(metrics.SaleOldestResult), limit))
	},
}

var saleConsumerSlow = &definition{
	name:     "SaleConsumerSlow",
	severity: report.SeverityWarning,
	headline: "the sale's queue drains slowly",
	when:     "There has been a backlog for 30 s, and orders are below `consumer_share` of `orders_per_minute`, or of the best rate seen.",
	do:       "Look for lost instances, lowered permits, or a lock in the database.",
	lingers:  true,
	sale: func(s saleView) *trouble {
		backlog := s.recent.Span >= saleSpan-frame.FrameLength && s.recent.QueueDepth.Min > 0 && s.latest.OldestEntry > backlogAge
		rate, expected := s.ordersPerMinute(), cmp.Or(s.limits.OrdersPerMinute, s.bestRate)
		if !backlog || rate > 0 && rate >= s.limits.ConsumerShare*expected {
			return nil
		}
		return &trouble{description: fmt.Sprintf("%s orders a minute where %s are expected, with %s queued.",
			words.Number(rate), words.Number(expected), words.Number(s.latest.QueueDepth.Last)) + s.ofBroker()}
	},
	ruleSays: `There is a backlog, and only {{ $value | printf "%.0f" }} orders a minute.`,
	rule: func(q query) string {
		rate := times(60, q.rate(metrics.SaleOrders))
		expected := fmt.Sprintf("max_over_time((%s)[%s:1m])", rate, span(bestRateSpan))
		if q.OrdersPerMinute > 0 {
			expected = number(q.OrdersPerMinute)
		}
		return allOf(
			anyOf(rate+" < "+times(q.ConsumerShare, expected), rate+" == 0"),
			above(q.max(q.over("min_over_time", metrics.SaleQueueDepth)), "0"),
			above(q.max(metrics.SaleOldestEntry), number(backlogAge.Seconds())),
		)
	},
}

var saleErrorRateHigh = &definition{
	name:     "SaleErrorRateHigh",
	severity: report.SeverityCritical,
	headline: "orders are failing",
	when:     "More than `error_share` of orders fail or are answered UNAVAILABLE. Sold out and busy are not failures.",
	do:       "Check that PostgreSQL, Redis and any broker are up and writable; the sale's log has the errors.",
	lingers:  true,
	sale: func(s saleView) *trouble {
		// An order that fails while its buyer waits is in both counts.
		failed := max(s.recent.Failures, s.recent.Answers[frame.AnswerUnavailable])
		all := failed + s.recent.Orders
		if float64(failed) <= s.limits.ErrorShare*float64(all) {
			return nil
		}
		return &trouble{description: fmt.Sprintf("%s of %s failed in %s.", words.Number(failed), words.Count(all, "order"), words.Duration(s.recent.Span)) + s.ofBroker()}
	},
	ruleSays: `{{ $value | humanizePercentage }} of orders are failing.`,
	rule: func(q query) string {
		tooMany := func(counter any) string {
			failed := q.rate(counter)
			return above(fmt.Sprintf("%s / (%s + %s)", failed, failed, q.rate(metrics.SaleOrders)), number(q.ErrorShare))
		}
		return anyOf(tooMany(metrics.SaleFailures), tooMany(matching(metrics.SaleAnswers, fmt.Sprintf("status=%q", frame.AnswerUnavailable))))
	},
}

var saleDeadLetters = &definition{
	name:     "SaleDeadLetters",
	severity: report.SeverityWarning,
	headline: "orders are waiting for a person",
	when:     "Any entry is among the dead letters.",
	do:       "Run `poolwatch seckill dead-letters list`, then retry or refund each.",
	sale: func(s saleView) *trouble {
		if s.latest.DeadLetters.Last == 0 {
			return nil
		}
		return &trouble{description: fmt.Sprintf("The sale has %s, each holding a unit of stock.", words.Count(s.latest.DeadLetters.Last, "dead letter"))}
	},
	ruleSays: `Dead letters, each holding a unit of stock: {{ $value }}.`,
	rule: func(q query) string {
		return above(q.max(metrics.SaleDeadLetters), "0")
	},
}

var saleBooksUnbalanced = &definition{
	name:     "SaleBooksUnbalanced",
	severity: report.SeverityCritical,
	headline: "the sale's books do not balance",
	when:     "A product's audit disagrees twice running.",
	do:       "Run `poolwatch seckill audit` for the product, and then with --repair.",
	// Instances audit at different moments, and may take turns.
	lingers: true,
	sale: func(s saleView) *trouble {
		for _, in := range s.Instances {
			for _, b := range in.Books {
				if !in.Stale && b.Disagreements >= fewestDisagreements {
					return &trouble{description: fmt.Sprintf("Product %q has a stock of %d, but %d on sale, %d queued, %d in dead letters and %d ordered.",
						b.Product, b.Stock, b.OnSale, b.Queued, b.DeadLetters, b.Ordered)}
				}
			}
		}
		return nil
	},
	ruleSays: `{{ $value }} audits in a row have disagreed.`,
	rule: func(q query) string {
		return atLeast(q.peak(metrics.SaleDisagreements), number(fewestDisagreements))
	},
}

var saleBuyersLost = &definition{
	name:     "SaleBuyersLost",
	severity: report.SeverityCritical,
	headline: "queued buyers were lost with Redis's data",
	when:     "In the last five minutes Redis came back without buyers who were queued or dead letters, or their units had been sold.",
	do:       "Tell buyers who read NONE to ask again, and find out why Redis lost data.",
	sale: func(s saleView) *trouble {
		for _, in := range s.Instances {
			if !in.Stale && len(in.Losses) > 0 {
				return &trouble{description: fmt.Sprintf("%s who held a unit lost it; the latest loss was of product %q.",
					words.Count(in.RecentlyLost, "buyer"), in.Losses[0].Product)}
			}
		}
		return nil
	},
	ruleSays: `Buyers who held a unit and lost it: {{ $value }}.`,
	rule: func(q query) string {
		return above(q.max(metrics.SaleRecentlyLost), "0")
	},
}
