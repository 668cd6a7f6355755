package alerts

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Options configure the alerts, for an Evaluator and for Rules alike. The zero value works.
type Options struct {
	// ExternalURL is where people reach the dashboard. Without it, links are relative.
	ExternalURL string
	// Given returns the thresholds that the settings give a pool, or a sale if the key has no pool. It may be nil.
	Given func(frame.PoolKey) Thresholds
	// Named lists the services and pools whose thresholds may be their own. An empty field matches any.
	Named []frame.PoolKey
}

// Thresholds say when alerts fire. A zero field keeps its default.
type Thresholds struct {
	// WaitBudget is for the rules. The dashboard finds harm in its frames, by the same setting.
	WaitBudget time.Duration `yaml:"-"`
	// HarmShare is the share of callers that must be harmed.
	HarmShare float64 `yaml:"harm_share"`
	// ExhaustedFor is how long exhaustion must last.
	ExhaustedFor time.Duration `yaml:"exhausted_for"`
	// KeepFiring is how long an alert outlasts its harm.
	KeepFiring time.Duration `yaml:"keep_firing"`
	// DialFailures is how many failed dials make a pattern.
	DialFailures int64 `yaml:"dial_failures"`
	// RefusedWrites is how many writes refused as read-only make a pattern.
	RefusedWrites int64 `yaml:"refused_writes"`
	// ChurnPerMinute is how often a minute each connection may be replaced.
	ChurnPerMinute float64 `yaml:"churn_per_minute"`
	// ShedShare is the share of its callers that a gate may refuse for a minute.
	ShedShare float64 `yaml:"shed_share"`
	// DatabaseShare is how much of a database's connection budget may be in use.
	DatabaseShare float64 `yaml:"database_share"`
	// QueueShare is how full a sale's queue may stay for QueueFor.
	QueueShare float64       `yaml:"queue_share"`
	QueueFor   time.Duration `yaml:"queue_for"`
	// QueueDelay is the longest acceptable time from queue to order.
	QueueDelay time.Duration `yaml:"queue_delay"`
	// OrdersPerMinute is the rate expected of a sale with a backlog; the best seen if zero.
	OrdersPerMinute float64 `yaml:"orders_per_minute"`
	// ConsumerShare is the share of that rate below which consumers are slow.
	ConsumerShare float64 `yaml:"consumer_share"`
	// ErrorShare is the share of orders that may fail.
	ErrorShare float64 `yaml:"error_share"`
	// Disabled names alerts that never fire. Lists add up.
	Disabled []string `yaml:"disabled"`
}

var defaults = Thresholds{
	WaitBudget:   frame.DefaultWaitBudget,
	HarmShare:    frame.HarmShare,
	ExhaustedFor: time.Second,
	// A three-second burst must outlast Alertmanager's usual group_wait of 30 s.
	KeepFiring:    time.Minute,
	DialFailures:  3,
	RefusedWrites: 3,
	// HikariCP's shortest lifetime, 30 s, explains two, and it gives no close reasons.
	ChurnPerMinute: 3,
	ShedShare:      report.ShedShare,
	DatabaseShare:  0.9,
	QueueShare:     0.8,
	QueueFor:       5 * time.Minute,
	QueueDelay:     report.DefaultQueueDelay,
	ConsumerShare:  0.5,
	ErrorShare:     0.01,
}

// longestExhaustedFor is what fits in the frames that the dashboard keeps.
const longestExhaustedFor = time.Minute

// For returns the thresholds in force for a service's pool, with the defaults filled in.
func (o Options) For(service, pool string) Thresholds {
	if o.Given == nil {
		return defaults
	}
	return o.Given(frame.PoolKey{Service: service, Pool: pool}).Over(defaults)
}

// Over returns t, with what it leaves open taken from other.
func (t Thresholds) Over(other Thresholds) Thresholds {
	return Thresholds{
		WaitBudget:      cmp.Or(t.WaitBudget, other.WaitBudget),
		HarmShare:       cmp.Or(t.HarmShare, other.HarmShare),
		ExhaustedFor:    cmp.Or(t.ExhaustedFor, other.ExhaustedFor),
		KeepFiring:      cmp.Or(t.KeepFiring, other.KeepFiring),
		DialFailures:    cmp.Or(t.DialFailures, other.DialFailures),
		RefusedWrites:   cmp.Or(t.RefusedWrites, other.RefusedWrites),
		ChurnPerMinute:  cmp.Or(t.ChurnPerMinute, other.ChurnPerMinute),
		ShedShare:       cmp.Or(t.ShedShare, other.ShedShare),
		DatabaseShare:   cmp.Or(t.DatabaseShare, other.DatabaseShare),
		QueueShare:      cmp.Or(t.QueueShare, other.QueueShare),
		QueueFor:        cmp.Or(t.QueueFor, other.QueueFor),
		QueueDelay:      cmp.Or(t.QueueDelay, other.QueueDelay),
		OrdersPerMinute: cmp.Or(t.OrdersPerMinute, other.OrdersPerMinute),
		ConsumerShare:   cmp.Or(t.ConsumerShare, other.ConsumerShare),
		ErrorShare:      cmp.Or(t.ErrorShare, other.ErrorShare),
		Disabled:        slices.Concat(t.Disabled, other.Disabled),
	}
}

func (t Thresholds) disables(name string) bool {
	return slices.ContainsFunc(t.Disabled, func(disabled string) bool { return strings.EqualFold(disabled, name) })
}

const exampleExternalURL = "https://poolwatch.example.com"

// Validate refuses an external URL that is none: Alertmanager refuses a whole batch for one such link.
func (o Options) Validate() error {
	_, err := address.HTTP(o.ExternalURL, exampleExternalURL)
	if o.ExternalURL != "" && (err != nil || strings.ContainsAny(o.ExternalURL, "@?#{} \t\r\n")) {
		return errors.New("the external URL must look like " + exampleExternalURL + ", with no password or query")
	}
	return nil
}

// Validate reports the thresholds that cannot be meant.
func (t Thresholds) Validate() error {
	var problems []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf("alerts: "+format, args...))
		}
	}
	share := func(name string, v float64) {
		require(v >= 0 && v < 1, "%s is %v; write a share below 1, such as 0.05 for 5%%", name, v)
	}
	amount := func(name string, v float64) { require(v >= 0, "%s is %v; it cannot be negative", name, v) }
	duration := func(name string, d time.Duration) {
		require(d == 0 || d >= time.Millisecond, "%s is %s; write a millisecond or more, with its unit, such as 5s", name, d)
	}
	share("harm_share", t.HarmShare)
	share("shed_share", t.ShedShare)
	share("database_share", t.DatabaseShare)
	share("queue_share", t.QueueShare)
	share("consumer_share", t.ConsumerShare)
	share("error_share", t.ErrorShare)
	amount("dial_failures", float64(t.DialFailures))
	amount("refused_writes", float64(t.RefusedWrites))
	amount("churn_per_minute", t.ChurnPerMinute)
	amount("orders_per_minute", t.OrdersPerMinute)
	duration("wait_budget", t.WaitBudget)
	duration("exhausted_for", t.ExhaustedFor)
	duration("keep_firing", t.KeepFiring)
	duration("queue_for", t.QueueFor)
	duration("queue_delay", t.QueueDelay)
	require(t.ExhaustedFor <= longestExhaustedFor, "exhausted_for is %s; the most is %s", t.ExhaustedFor, longestExhaustedFor)
	for _, name := range t.Disabled {
		known := slices.ContainsFunc(catalogue, func(d *definition) bool { return strings.EqualFold(d.name, name) })
		require(known, "disabled: there is no alert %q; `poolwatch rules` prints them all", name)
	}
	return errors.Join(problems...)
}
