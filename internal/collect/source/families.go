package source

import "github.com/poolwatch/poolwatch/internal/frame"

// families is every way of naming a pool's metrics that poolwatch reads. Where
// two describe the same pool, the earlier one is kept. Names go without
// "_total", and match behind an application's prefix too.
var families = []*family{
	{
		title: "HikariCP through Micrometer", driver: frame.DriverHikari, counts: endedWaits,
		series: []series{
			{name: "hikaricp_connections", figure: figTotal},
			{name: "hikaricp_connections_idle", figure: figIdle},
			{name: "hikaricp_connections_active", figure: figActive},
			{name: "hikaricp_connections_pending", figure: figWaiters},
			{name: "hikaricp_connections_max", figure: figMax},
			{name: "hikaricp_connections_min", figure: figMin},
			{name: "hikaricp_connections_timeout", figure: figTimeouts},
		},
		timers: []timerSeries{
			{"hikaricp_connections_acquire_seconds", waitTimer, second},
			{"hikaricp_connections_usage_seconds", holdTimer, second},
			{"hikaricp_connections_creation_seconds", dialTimer, second},
			// Micrometer's OTLP registry counts in milliseconds.
			{"hikaricp_connections_acquire_milliseconds", waitTimer, milli},
			{"hikaricp_connections_usage_milliseconds", holdTimer, milli},
			{"hikaricp_connections_creation_milliseconds", dialTimer, milli},
		},
	},
	{
		title: "HikariCP's own", driver: frame.DriverHikari, counts: endedWaits,
		series: []series{
			{name: "hikaricp_connections", figure: figTotal},
			{name: "hikaricp_idle_connections", figure: figIdle},
			{name: "hikaricp_active_connections", figure: figActive},
			{name: "hikaricp_pending_threads", figure: figWaiters},
			{name: "hikaricp_max_connections", figure: figMax},
			{name: "hikaricp_min_connections", figure: figMin},
			{name: "hikaricp_connection_timeout", figure: figTimeouts},
		},
		timers: []timerSeries{
			{"hikaricp_connection_acquired_nanos", waitTimer, nano},
			{"hikaricp_connection_usage_millis", holdTimer, milli},
			{"hikaricp_connection_creation_millis", dialTimer, milli},
		},
	},
	{
		title: "pgxpoolprometheus", driver: frame.DriverPgx, server: frame.ServerPostgres,
		series: []series{
			{name: "pgxpool_total_conns", figure: figTotal},
			{name: "pgxpool_idle_conns", figure: figIdle},
			{name: "pgxpool_acquired_conns", figure: figActive},
			{name: "pgxpool_constructing_conns", figure: figOpening},
			{name: "pgxpool_max_conns", figure: figMax},
			{name: "pgxpool_acquire_count", figure: figWaitCount},
			{name: "pgxpool_acquire_duration_ns", figure: figWaitSum, unit: nano},
			{name: "pgxpool_acquire_duration_seconds", figure: figWaitSum},
			{name: "pgxpool_canceled_acquire_count", figure: figTimeouts},
			{name: "pgxpool_new_conns_count", figure: figOpened},
			{name: "pgxpool_max_idle_destroy_count", figure: figClosedIdle},
			{name: "pgxpool_max_lifetime_destroy_count", figure: figClosedLifetime},
		},
	},
	{
		title: "otelpgx", driver: frame.DriverPgx, server: frame.ServerPostgres,
		series: []series{
			{name: "pgxpool_total_connections", figure: figTotal},
			{name: "pgxpool_idle_connections", figure: figIdle},
			{name: "pgxpool_acquired_connections", figure: figActive},
			{name: "pgxpool_constructing_connections", figure: figOpening},
			{name: "pgxpool_max_connections", figure: figMax},
			{name: "pgxpool_acquires", figure: figWaitCount},
			{name: "pgxpool_acquire_duration_nanoseconds", figure: figWaitSum, unit: nano},
			{name: "pgxpool_canceled_acquires", figure: figTimeouts},
			{name: "pgxpool_new_connections", figure: figOpened},
			{name: "pgxpool_max_idle_destroys", figure: figClosedIdle},
			{name: "pgxpool_max_lifetime_destroys", figure: figClosedLifetime},
		},
	},
	{
		title: "client_golang's DBStats", driver: frame.DriverSQL, counts: waitersOnArrival,
		series: []series{
			{name: "go_sql_open_connections", figure: figTotal},
			{name: "go_sql_idle_connections", figure: figIdle},
			{name: "go_sql_in_use_connections", figure: figActive},
			{name: "go_sql_max_open_connections", figure: figMax},
			{name: "go_sql_wait_count", figure: figWaitCount},
			{name: "go_sql_wait_duration_seconds", figure: figWaitSum},
			{name: "go_sql_max_idle_closed", figure: figClosedIdle},
			{name: "go_sql_max_idle_time_closed", figure: figClosedIdle},
			{name: "go_sql_max_lifetime_closed", figure: figClosedLifetime},
		},
	},
	{
		title: "sqlstats, as in Grafana", driver: frame.DriverSQL, counts: waitersOnArrival,
		series: []series{
			{name: "go_sql_stats_connections_open", figure: figTotal},
			{name: "go_sql_stats_connections_idle", figure: figIdle},
			{name: "go_sql_stats_connections_in_use", figure: figActive},
			{name: "go_sql_stats_connections_max_open", figure: figMax},
			{name: "go_sql_stats_connections_waited_for", figure: figWaitCount},
			{name: "go_sql_stats_connections_blocked_seconds", figure: figWaitSum},
			{name: "go_sql_stats_connections_closed_max_idle", figure: figClosedIdle},
			{name: "go_sql_stats_connections_closed_max_idle_time", figure: figClosedIdle},
			{name: "go_sql_stats_connections_closed_max_lifetime", figure: figClosedLifetime},
		},
	},
	{
		title: "OpenTelemetry", driver: frame.DriverOther,
		series: []series{
			{name: "db_client_connection_count", state: "idle", figure: figIdle},
			{name: "db_client_connection_count", state: "used", figure: figActive},
			{name: "db_client_connection_pending_requests", figure: figWaiters},
			{name: "db_client_connection_max", figure: figMax},
			{name: "db_client_connection_idle_min", figure: figMin},
			{name: "db_client_connection_timeouts", figure: figTimeouts},
		},
		timers: []timerSeries{
			{"db_client_connection_wait_time_seconds", waitTimer, second},
			{"db_client_connection_use_time_seconds", holdTimer, second},
			{"db_client_connection_create_time_seconds", dialTimer, second},
			{"db_client_connection_wait_time", waitTimer, second},
			{"db_client_connection_use_time", holdTimer, second},
			{"db_client_connection_create_time", dialTimer, second},
		},
	},
	{
		title: "OpenTelemetry, before 1.26", driver: frame.DriverOther,
		series: []series{
			{name: "db_client_connections_usage", state: "idle", figure: figIdle},
			{name: "db_client_connections_usage", state: "used", figure: figActive},
			{name: "db_client_connections_pending_requests", figure: figWaiters},
			{name: "db_client_connections_max", figure: figMax},
			{name: "db_client_connections_idle_min", figure: figMin},
			{name: "db_client_connections_timeouts", figure: figTimeouts},
		},
		timers: []timerSeries{
			{"db_client_connections_wait_time_milliseconds", waitTimer, milli},
			{"db_client_connections_use_time_milliseconds", holdTimer, milli},
			{"db_client_connections_create_time_milliseconds", dialTimer, milli},
			{"db_client_connections_wait_time", waitTimer, milli},
			{"db_client_connections_use_time", holdTimer, milli},
			{"db_client_connections_create_time", dialTimer, milli},
		},
	},
	{
		title: "Spring's data sources", driver: frame.DriverOther, repeats: true,
		series: []series{
			{name: "jdbc_connections_idle", figure: figIdle},
			{name: "jdbc_connections_active", figure: figActive},
			{name: "jdbc_connections_max", figure: figMax},
			{name: "jdbc_connections_min", figure: figMin},
		},
	},
	poolerFamily,
}

// poolerFamily is PgBouncer as its exporters name it. Those of its console's
// figures that they lack are named here in the same style.
var poolerFamily = &family{
	title: "PgBouncer", driver: frame.DriverPgBouncer, server: frame.ServerPostgres, counts: callersOnArrival,
	series: []series{
		{name: "pgbouncer_pools_server_active_connections", column: "sv_active", figure: figActive},
		{name: "pgbouncer_pools_server_idle_connections", column: "sv_idle", figure: figIdle},
		// "Used" is idle for so long that it will be tested before its next use.
		{name: "pgbouncer_pools_server_used_connections", column: "sv_used", figure: figIdle},
		{name: "pgbouncer_pools_server_testing_connections", column: "sv_tested", figure: figIdle},
		{name: "pgbouncer_pools_server_login_connections", column: "sv_login", figure: figOpening},
		{name: "pgbouncer_pools_client_waiting_connections", column: "cl_waiting", figure: figWaiters},
		{name: "pgbouncer_pools_client_active_connections", column: "cl_active", figure: figClients},
		{name: "pgbouncer_pools_client_maxwait_seconds", column: "maxwait", figure: figOldestWait},
		{name: "pgbouncer_pools_client_maxwait_microseconds", column: "maxwait_us", figure: figOldestWait, unit: micro},

		{name: "pgbouncer_databases_pool_size", column: "pool_size", figure: figMax, scope: eachDatabase},
		{name: "pgbouncer_databases_database_pool_size", figure: figMax, scope: eachDatabase},
		{name: "pgbouncer_databases_min_pool_size", column: "min_pool_size", figure: figMin, scope: eachDatabase},
		{name: "pgbouncer_databases_reserve_pool", column: "reserve_pool", figure: figReserve, scope: eachDatabase},
		{name: "pgbouncer_databases_reserve_pool_size", column: "reserve_pool_size", figure: figReserve, scope: eachDatabase},

		{name: "pgbouncer_stats_sql_transactions_pooled", column: "total_xact_count", figure: figWaitCount, scope: eachDatabase},
		{name: "pgbouncer_stats_totals_sql_transactions_pooled", figure: figWaitCount, scope: eachDatabase},
		{name: "pgbouncer_stats_client_wait_seconds", figure: figWaitSum, scope: eachDatabase},
		{name: "pgbouncer_stats_totals_client_wait_seconds", figure: figWaitSum, scope: eachDatabase},
		{name: "pgbouncer_stats_client_wait_microseconds", column: "total_wait_time", figure: figWaitSum, unit: micro, scope: eachDatabase},
		{name: "pgbouncer_stats_server_in_transaction_seconds", figure: figHoldSum, scope: eachDatabase},
		{name: "pgbouncer_stats_totals_server_in_transaction_seconds", figure: figHoldSum, scope: eachDatabase},
		{name: "pgbouncer_stats_server_in_transaction_microseconds", column: "total_xact_time", figure: figHoldSum, unit: micro, scope: eachDatabase},

		{name: "pgbouncer_config_max_client_connections", column: "max_client_conn", figure: figClientLimit, scope: wholePooler},
		{name: "pgbouncer_config_server_lifetime_seconds", column: "server_lifetime", figure: figLifetime, scope: wholePooler},
		{name: "pgbouncer_config_server_idle_timeout_seconds", column: "server_idle_timeout", figure: figIdleTimeout, scope: wholePooler},
		{name: "pgbouncer_config_query_wait_timeout_seconds", column: "query_wait_timeout", figure: figAcquireTimeout, scope: wholePooler},
	},
}
