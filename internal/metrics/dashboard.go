package metrics

// The labels of the dashboard's own subjects.
const (
	LabelDatabase = "database"
	LabelTarget   = "target"
)

var dashboard = &subject{prefix: "poolwatch_"}

// The families that only the dashboard has. It also exports the pool families
// for the pools that have no feed.
var (
	Evaluated = dashboard.declare(Gauge, "dashboard_evaluated_timestamp_seconds",
		"When the dashboard last judged the fleet.")
	Finding = dashboard.declare(Gauge, "finding",
		"1 if the pool has had this trouble in the last minute, else 0.", LabelService, LabelPool, "cause")
	AlertFiring = dashboard.declare(Gauge, "alert_firing",
		"1 for each alert that the dashboard has firing.", "alertname", "severity", LabelService, LabelPool, LabelDatabase, LabelTarget)

	AdviceCurrentConnections = dashboard.declare(Gauge, "advice_current_connections",
		"What permits, max or min_idle is set to, for each instance.", LabelService, LabelPool, "setting")
	AdviceRecommendedConnections = dashboard.declare(Gauge, "advice_recommended_connections",
		"What permits, max or min_idle should be. Absent while advice is withheld.", LabelService, LabelPool, "setting")
	AdviceCurrentSeconds = dashboard.declare(Gauge, "advice_current_seconds",
		"What one of the pool's timers is set to; 0 is off.", LabelService, LabelPool, "setting")
	AdviceRecommendedSeconds = dashboard.declare(Gauge, "advice_recommended_seconds",
		"What one of the pool's timers should be. Absent while advice is withheld.", LabelService, LabelPool, "setting")
	AdviceCurrentEntries = dashboard.declare(Gauge, "advice_current_entries",
		"What queue_capacity is set to.", LabelService, LabelPool, "setting")
	AdviceRecommendedEntries = dashboard.declare(Gauge, "advice_recommended_entries",
		"What queue_capacity should be. Absent while advice is withheld.", LabelService, LabelPool, "setting")

	DatabaseSessions = dashboard.declare(Gauge, "database_sessions",
		"The server's client sessions, by state: idle, idle_in_transaction, running, waiting_on_a_lock or hidden.", LabelDatabase, "state")
	DatabaseBudget = dashboard.declare(Gauge, "database_budget_connections",
		"The sessions that the server allows, less those that it reserves; or a lower limit of a role or a database that all its pools use.", LabelDatabase)
	DatabaseClaimed = dashboard.declare(Gauge, "database_claimed_connections",
		"What the pools that connect to the server directly may open together, on the most instances and during a rollout. Absent if one has no known maximum.", LabelDatabase)
	DatabaseUse = dashboard.declare(Gauge, "database_use_ratio",
		"The share in use of the tightest limit: the server's, or that of a role or a database that a watched pool uses.", LabelDatabase)

	LimitAllowed = dashboard.declare(Gauge, "limit_allowed_connections",
		"What each limit on the watched pools allows. Its kind is server, role, database, account or pooler.", "server", "kind", "name")
	LimitClaimed = dashboard.declare(Gauge, "limit_claimed_connections",
		"What the pools under the limit may open together. Absent if one has no known maximum.", "server", "kind", "name")
	LimitOthers = dashboard.declare(Gauge, "limit_other_connections",
		"What clients that are not watched take of the limit, the dashboard among them.", "server", "kind", "name")

	TargetUp = dashboard.declare(Gauge, "target_up",
		"0 once a source has been silent for three of its intervals, else 1.", LabelTarget)

	AlertmanagerRequests = dashboard.declare(Counter, "alertmanager_requests_total",
		"Requests to each Alertmanager, by outcome: accepted or failed.", "alertmanager", "outcome")
	AlertsDropped = dashboard.declare(Counter, "alerts_dropped_total",
		"Alerts given up on, because no Alertmanager took them within a day or too many were waiting.")
)
