// Package exporter is the dashboard's own /metrics: its conclusions, and the pools that do not export themselves.
package exporter

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame/metrics"
)

// The labels of the dashboard's own subjects.
const (
	LabelDatabase = "database"
	LabelTarget   = "target"
)

var dashboard = &metrics.Subject{Prefix: "poolwatch_"}

// Catalogue lists every family: those of pools, then gates, sales and the dashboard.
func Catalogue() []*metrics.Family { return slices.Concat(metrics.Catalogue(), dashboard.Families) }

// The families that only the dashboard has. It also exports the pool families
// for the pools that have no feed.
var (
	Evaluated = dashboard.Declare(metrics.Gauge, "dashboard_evaluated_timestamp_seconds",
		"When the dashboard last judged the fleet.")
	Finding = dashboard.Declare(metrics.Gauge, "finding",
		"1 if the pool has had this trouble in the last minute, else 0.", metrics.LabelService, metrics.LabelPool, "cause")
	AlertFiring = dashboard.Declare(metrics.Gauge, "alert_firing",
		"1 for each alert that the dashboard has firing.", "alertname", "severity", metrics.LabelService, metrics.LabelPool, LabelDatabase, LabelTarget)

	ProfileHeld = dashboard.Declare(metrics.Counter, "profile_connection_seconds_total",
		"Time for which a route held connections, on all instances, with server split by the database's view into running, lock, commit and network. Its rate is mean connections.",
		metrics.LabelService, metrics.LabelPool, metrics.LabelRoute, metrics.LabelDoing)

	AdviceCurrentConnections = dashboard.Declare(metrics.Gauge, "advice_current_connections",
		"What permits, max or min_idle is set to, for each instance. Permits are those of the most contended gate.", metrics.LabelService, metrics.LabelPool, "setting")
	AdviceRecommendedConnections = dashboard.Declare(metrics.Gauge, "advice_recommended_connections",
		"What permits, max or min_idle should be. Absent while advice is withheld.", metrics.LabelService, metrics.LabelPool, "setting")
	AdviceCurrentSeconds = dashboard.Declare(metrics.Gauge, "advice_current_seconds",
		"What one of the pool's timers is set to; 0 is off.", metrics.LabelService, metrics.LabelPool, "setting")
	AdviceRecommendedSeconds = dashboard.Declare(metrics.Gauge, "advice_recommended_seconds",
		"What one of the pool's timers should be. Absent while advice is withheld.", metrics.LabelService, metrics.LabelPool, "setting")
	AdviceCurrentEntries = dashboard.Declare(metrics.Gauge, "advice_current_entries",
		"What queue_capacity is set to.", metrics.LabelService, metrics.LabelPool, "setting")
	AdviceRecommendedEntries = dashboard.Declare(metrics.Gauge, "advice_recommended_entries",
		"What queue_capacity should be. Absent while advice is withheld.", metrics.LabelService, metrics.LabelPool, "setting")

	DatabaseSessions = dashboard.Declare(metrics.Gauge, "database_sessions",
		"The server's client sessions, by state: idle, idle_in_transaction, running, waiting_on_a_lock or hidden.", LabelDatabase, "state")
	DatabaseBudget = dashboard.Declare(metrics.Gauge, "database_budget_connections",
		"The sessions that the server allows, less those that it reserves; or a lower limit of a role or a database that all its pools use.", LabelDatabase)
	DatabaseClaimed = dashboard.Declare(metrics.Gauge, "database_claimed_connections",
		"What the pools that connect to the server directly may open together, on the most instances and during a rollout. Absent if one has no known maximum.", LabelDatabase)
	DatabaseUse = dashboard.Declare(metrics.Gauge, "database_use_ratio",
		"The share in use of the tightest limit: the server's, or that of a role or a database that a watched pool uses.", LabelDatabase)

	LimitAllowed = dashboard.Declare(metrics.Gauge, "limit_allowed_connections",
		"What each limit on the watched pools allows. Its kind is server, role, database, account or pooler.", "server", "kind", "name")
	LimitClaimed = dashboard.Declare(metrics.Gauge, "limit_claimed_connections",
		"What the pools under the limit may open together. Absent if one has no known maximum.", "server", "kind", "name")
	LimitOthers = dashboard.Declare(metrics.Gauge, "limit_other_connections",
		"What clients that are not watched take of the limit, the dashboard among them.", "server", "kind", "name")

	TargetUp = dashboard.Declare(metrics.Gauge, "target_up",
		"0 once a source has been silent for three of its intervals, else 1.", LabelTarget)

	AlertmanagerRequests = dashboard.Declare(metrics.Counter, "alertmanager_requests_total",
		"Requests to each Alertmanager, by outcome: accepted or failed.", "alertmanager", "outcome")
	AlertsDropped = dashboard.Declare(metrics.Counter, "alerts_dropped_total",
		"Alerts given up on, because no Alertmanager took them within a day or too many were waiting.")
)
