package metrics

// The families of a pool.
var (
	PoolInfo = pools.Declare(Gauge, "info",
		"Always 1. Names the pool's driver and the server that it connects to.", "driver", "server", "database")
	PoolConnections = pools.Declare(Gauge, "connections",
		"Connections now, by state: idle, active or opening.", "state")
	PoolMaxConnections = pools.Declare(Gauge, "max_connections",
		"The most connections that the pool may have. Absent if it has no maximum.")
	PoolMinConnections = pools.Declare(Gauge, "min_connections",
		"The connections that the pool keeps when it is idle.")
	PoolMaxLifetime = pools.Declare(Gauge, "max_lifetime_seconds",
		"The age at which a connection is retired; 0 is never.")
	PoolWaiters = pools.Declare(Gauge, "waiters",
		"Callers waiting for a connection now.")
	PoolOverdueWaiters = pools.Declare(Gauge, "overdue_waiters",
		"Callers still waiting who are past the wait budget.")
	PoolOldestWaiter = pools.Declare(Gauge, "oldest_waiter_seconds",
		"How long the oldest waiter has waited so far.")
	PoolOldestHolder = pools.Declare(Gauge, "oldest_holder_seconds",
		"How long the oldest holder has kept its connection so far.")
	PoolLongHolders = pools.Declare(Gauge, "long_holders",
		"Connections that have been held for over 30 seconds. A leak makes it climb.")
	PoolActivePeak = pools.Declare(Gauge, "active_peak",
		"The most connections active at any moment of the last minute.")
	PoolActiveFloor = pools.Declare(Gauge, "active_floor",
		"The fewest connections active at any moment of the last minute.")
	PoolWaitersPeak = pools.Declare(Gauge, "waiters_peak",
		"The most callers waiting at any moment of the last minute.")
	PoolWaitPeak = pools.Declare(Gauge, "wait_peak_seconds",
		"The longest wait of the last minute, ended or not.")

	PoolAttempts = pools.Declare(Counter, "acquire_attempts_total",
		"Callers who asked for a connection.")
	PoolTimeouts = pools.Declare(Counter, "acquire_timeouts_total",
		"Callers who gave up waiting for a connection.")
	PoolTimeoutsBehindGate = pools.Declare(Counter, "acquire_timeouts_behind_gate_total",
		"Callers who gave up waiting for a connection although they held a permit.")
	PoolCallers = pools.Declare(Counter, "callers_total",
		"Callers whose wait ended, with a connection or without. Some drivers count only those who had to wait.")
	PoolHarmedCallers = pools.Declare(Counter, "harmed_callers_total",
		"Callers whose wait ended past the wait budget, in a timeout or in a failed dial.")
	PoolFullSeconds = pools.Declare(Counter, "full_seconds_total",
		"Time during which nothing was idle and the pool could not grow.")
	PoolExhaustedSeconds = pools.Declare(Counter, "exhausted_seconds_total",
		"Time during which the pool was full and callers waited, however briefly.")
	PoolHarmSeconds = pools.Declare(Counter, "harm_seconds_total",
		"Time during which over 1% of callers were harmed, by the pool's state: exhausted if it was full, else strained.", "state")
	PoolSlowDialWaits = pools.Declare(Counter, "slow_dial_waits_total",
		"Callers who waited past the wait budget on a dial.")
	PoolOpened = pools.Declare(Counter, "opened_total",
		"Connections opened, by reason: demand, refill or unknown.", "reason")
	PoolClosed = pools.Declare(Counter, "closed_total",
		"Connections closed, by reason: lifetime, idle, cancelled, broken, failed_ping, dirty, rejected, pool_closed or unknown.", "reason")
	PoolDialFailures = pools.Declare(Counter, "dial_failures_total",
		"Dials that failed.")
	PoolErrors = pools.Declare(Counter, "errors_total",
		"Failed dials and the server's errors, by SQLSTATE, or network, timeout or other.", "code")

	PoolRouteHeld = pools.Declare(Counter, "route_connection_seconds_total",
		"Time for which a route held connections, by what they were doing: server, idle_in_transaction, idle or reading_rows. Its rate is mean connections.", LabelRoute, LabelDoing)
	PoolRouteWaited = pools.Declare(Counter, "route_wait_seconds_total",
		"Time for which a route's callers waited for a connection, ended or not. Its rate is mean waiters.", LabelRoute)
	PoolRouteAcquires = pools.Declare(Counter, "route_acquires_total",
		"A route's callers who asked for a connection.", LabelRoute)
	PoolRouteReleases = pools.Declare(Counter, "route_releases_total",
		"Connections that a route gave back. Its connection-seconds over these are its mean hold.", LabelRoute)

	PoolWait      = pools.Declare(Histogram, "wait_seconds", "Time to get a connection, or to give up.")
	PoolQueueWait = pools.Declare(Histogram, "queue_wait_seconds", "The part of each wait that was not spent on a dial.")
	PoolDialWait  = pools.Declare(Histogram, "dial_wait_seconds", "The part of a wait spent on a dial, for waits that had one.")
	PoolHold      = pools.Declare(Histogram, "hold_seconds", "Time for which a connection was kept.")
	PoolDial      = pools.Declare(Histogram, "dial_seconds", "Time to open a connection.")
)

// The families of a gate.
var (
	GatePermits     = gates.Declare(Gauge, "permits", "Permits that the gate may hand out.")
	GateInUse       = gates.Declare(Gauge, "permits_in_use", "Permits held now.")
	GateInUsePeak   = gates.Declare(Gauge, "permits_in_use_peak", "The most permits held at any moment of the last minute.")
	GateWaiters     = gates.Declare(Gauge, "waiters", "Callers waiting for a permit now.")
	GateWaitersPeak = gates.Declare(Gauge, "waiters_peak", "The most callers waiting for a permit at any moment of the last minute.")
	GateMaxQueue    = gates.Declare(Gauge, "max_waiters", "The most callers that may wait for a permit.")
	GateCallers     = gates.Declare(Counter, "callers_total",
		"Callers who asked for a permit, by outcome: admitted, queue_full, timed_out or cancelled.", "outcome")
	GateWait = gates.Declare(Histogram, "wait_seconds", "Time to get a permit, or to give up in the queue.")
	GateHold = gates.Declare(Histogram, "hold_seconds", "Time for which a permit was kept.")
)

// The families of a sale. Every instance reports the same stock, queue, dead
// letters and books, so take their max across instances, not their sum.
var (
	SaleInfo = sales.Declare(Gauge, "info",
		"Always 1. Names the sale's mode and the pool that it writes through.", "mode", LabelPool)
	SaleAnswers = sales.Declare(Counter, "answers_total",
		"Answers to buyers, by the status that the sale's API gave.", "status")
	SaleStageRequests = sales.Declare(Counter, "stage_requests_total",
		"Requests that left each stage, by outcome: passed, dropped or failed.", "stage", "outcome")
	SaleOrders    = sales.Declare(Counter, "orders_total", "Orders committed.")
	SaleFailures  = sales.Declare(Counter, "order_failures_total", "Orders that could not be written.")
	SaleRetries   = sales.Declare(Counter, "order_retries_total", "Writes of an order that were tried again.")
	SaleQueueFull = sales.Declare(Counter, "queue_full_total", "Buyers turned away by a full queue.")

	SaleStockLeft      = sales.Declare(Gauge, "stock_left", "Units on sale now, over all products whose sales are running.")
	SaleQueueDepth     = sales.Declare(Gauge, "queue_depth", "Entries queued now, over all products.")
	SaleQueueDepthPeak = sales.Declare(Gauge, "queue_depth_peak", "The most entries queued at any moment of the last minute.")
	SaleQueueCapacity  = sales.Declare(Gauge, "queue_capacity", "Entries that each product's queue can hold; 0 in sync mode.")
	SaleQueueUse       = sales.Declare(Gauge, "queue_use_ratio", "The fullest product's queue, as a share of its capacity.")
	SaleOldestEntry    = sales.Declare(Gauge, "oldest_entry_seconds", "How long the oldest queued entry has waited so far.")
	SaleDeadLetters    = sales.Declare(Gauge, "dead_letters", "Entries that wait for a person.")
	SaleUnits          = sales.Declare(Gauge, "units",
		"A product's units, by place: on_sale, queued, dead_letter or ordered.", "product", "place")
	SaleDisagreements = sales.Declare(Gauge, "audit_disagreements",
		"The latest audits in a row in which a product's books did not balance.", "product")
	SaleLost = sales.Declare(Counter, "lost_buyers_total",
		"Buyers who held a unit, queued or as a dead letter, and lost it with Redis's data.")
	SaleRecentlyLost = sales.Declare(Gauge, "recently_lost_buyers",
		"Those lost in the last five minutes, also from before this instance started.")
	SaleBrokerBacklog  = sales.Declare(Gauge, "broker_backlog", "Queued entries that the broker has confirmed. They are part of the queue's depth.")
	SaleBrokerOldest   = sales.Declare(Gauge, "broker_oldest_entry_seconds", "How long the first of the broker's backlog has waited so far.")
	SaleBrokerFailures = sales.Declare(Counter, "broker_failures_total", "Calls to the broker that failed, and malformed messages from it.")
	SaleResults        = sales.Declare(Counter, "results_published_total", "Results that the broker has confirmed, repeats included.")
	SaleResultsWaiting = sales.Declare(Gauge, "results_waiting", "Results that are committed, and not yet published.")
	SaleOldestResult   = sales.Declare(Gauge, "oldest_result_seconds", "How long the first unpublished result has waited so far.")
	SaleBlind          = sales.Declare(Gauge, "blind",
		"1 for what the instance cannot see: postgres, redis, stray, broker, rebuild or audit. Its stock, queue and books are then the last known, and absent on a stray.", "what")

	SaleLatency      = sales.Declare(Histogram, "request_seconds", "Time from a buyer's request to its answer.")
	SaleStageLatency = sales.Declare(Histogram, "stage_seconds",
		"Time spent in each stage. For the queue stage it is the delay from queue to order.", "stage")
)
