package metrics

// The families of a pool.
var (
	PoolInfo = pools.declare(Gauge, "info",
		"Always 1. Names the pool's driver and the server that it connects to.", "driver", "server", "database")
	PoolConnections = pools.declare(Gauge, "connections",
		"Connections now, by state: idle, active or opening.", "state")
	PoolMaxConnections = pools.declare(Gauge, "max_connections",
		"The most connections that the pool may have. Absent if it has no maximum.")
	PoolMinConnections = pools.declare(Gauge, "min_connections",
		"The connections that the pool keeps when it is idle.")
	PoolMaxLifetime = pools.declare(Gauge, "max_lifetime_seconds",
		"The age at which a connection is retired; 0 is never.")
	PoolWaiters = pools.declare(Gauge, "waiters",
		"Callers waiting for a connection now.")
	PoolOverdueWaiters = pools.declare(Gauge, "overdue_waiters",
		"Callers still waiting who are past the wait budget.")
	PoolOldestWaiter = pools.declare(Gauge, "oldest_waiter_seconds",
		"How long the oldest waiter has waited so far.")
	PoolOldestHolder = pools.declare(Gauge, "oldest_holder_seconds",
		"How long the oldest holder has kept its connection so far.")
	PoolLongHolders = pools.declare(Gauge, "long_holders",
		"Connections that have been held for over 30 seconds. A leak makes it climb.")
	PoolActivePeak = pools.declare(Gauge, "active_peak",
		"The most connections active at any moment of the last minute.")
	PoolActiveFloor = pools.declare(Gauge, "active_floor",
		"The fewest connections active at any moment of the last minute.")
	PoolWaitersPeak = pools.declare(Gauge, "waiters_peak",
		"The most callers waiting at any moment of the last minute.")
	PoolWaitPeak = pools.declare(Gauge, "wait_peak_seconds",
		"The longest wait of the last minute, ended or not.")

	PoolAttempts = pools.declare(Counter, "acquire_attempts_total",
		"Callers who asked for a connection.")
	PoolTimeouts = pools.declare(Counter, "acquire_timeouts_total",
		"Callers who gave up waiting for a connection.")
	PoolTimeoutsBehindGate = pools.declare(Counter, "acquire_timeouts_behind_gate_total",
		"Callers who gave up waiting for a connection although they held a permit.")
	PoolCallers = pools.declare(Counter, "callers_total",
		"Callers whose wait ended, with a connection or without. Some drivers count only those who had to wait.")
	PoolHarmedCallers = pools.declare(Counter, "harmed_callers_total",
		"Callers whose wait ended past the wait budget, in a timeout or in a failed dial.")
	PoolFullSeconds = pools.declare(Counter, "full_seconds_total",
		"Time during which nothing was idle and the pool could not grow.")
	PoolExhaustedSeconds = pools.declare(Counter, "exhausted_seconds_total",
		"Time during which the pool was full and callers waited, however briefly.")
	PoolHarmSeconds = pools.declare(Counter, "harm_seconds_total",
		"Time during which over 1% of callers were harmed, by the pool's state: exhausted if it was full, else strained.", "state")
	PoolSlowDialWaits = pools.declare(Counter, "slow_dial_waits_total",
		"Callers who waited past the wait budget on a dial.")
	PoolOpened = pools.declare(Counter, "opened_total",
		"Connections opened, by reason: demand, refill or unknown.", "reason")
	PoolClosed = pools.declare(Counter, "closed_total",
		"Connections closed, by reason: lifetime, idle, cancelled, broken, failed_ping, dirty, rejected, pool_closed or unknown.", "reason")
	PoolDialFailures = pools.declare(Counter, "dial_failures_total",
		"Dials that failed.")
	PoolErrors = pools.declare(Counter, "errors_total",
		"Failed dials and the server's errors, by SQLSTATE, or network, timeout or other.", "code")

	PoolWait      = pools.declare(Histogram, "wait_seconds", "Time to get a connection, or to give up.")
	PoolQueueWait = pools.declare(Histogram, "queue_wait_seconds", "The part of each wait that was not spent on a dial.")
	PoolDialWait  = pools.declare(Histogram, "dial_wait_seconds", "The part of a wait spent on a dial, for waits that had one.")
	PoolHold      = pools.declare(Histogram, "hold_seconds", "Time for which a connection was kept.")
	PoolDial      = pools.declare(Histogram, "dial_seconds", "Time to open a connection.")
)

// The families of a gate.
var (
	GatePermits     = gates.declare(Gauge, "permits", "Permits that the gate may hand out.")
	GateInUse       = gates.declare(Gauge, "permits_in_use", "Permits held now.")
	GateInUsePeak   = gates.declare(Gauge, "permits_in_use_peak", "The most permits held at any moment of the last minute.")
	GateWaiters     = gates.declare(Gauge, "waiters", "Callers waiting for a permit now.")
	GateWaitersPeak = gates.declare(Gauge, "waiters_peak", "The most callers waiting for a permit at any moment of the last minute.")
	GateMaxQueue    = gates.declare(Gauge, "max_waiters", "The most callers that may wait for a permit.")
	GateCallers     = gates.declare(Counter, "callers_total",
		"Callers who asked for a permit, by outcome: admitted, queue_full, timed_out or cancelled.", "outcome")
	GateWait = gates.declare(Histogram, "wait_seconds", "Time to get a permit, or to give up in the queue.")
	GateHold = gates.declare(Histogram, "hold_seconds", "Time for which a permit was kept.")
)

// The families of a sale. Every instance reports the same stock, queue, dead
// letters and books, so take their max across instances, not their sum.
var (
	SaleInfo = sales.declare(Gauge, "info",
		"Always 1. Names the sale's mode and the pool that it writes through.", "mode", LabelPool)
	SaleAnswers = sales.declare(Counter, "answers_total",
		"Answers to buyers, by the status that the sale's API gave.", "status")
	SaleStageRequests = sales.declare(Counter, "stage_requests_total",
		"Requests that left each stage, by outcome: passed, dropped or failed.", "stage", "outcome")
	SaleOrders    = sales.declare(Counter, "orders_total", "Orders committed.")
	SaleFailures  = sales.declare(Counter, "order_failures_total", "Orders that could not be written.")
	SaleRetries   = sales.declare(Counter, "order_retries_total", "Writes of an order that were tried again.")
	SaleQueueFull = sales.declare(Counter, "queue_full_total", "Buyers turned away by a full queue.")

	SaleStockLeft      = sales.declare(Gauge, "stock_left", "Units on sale now, over all products.")
	SaleQueueDepth     = sales.declare(Gauge, "queue_depth", "Entries queued now, over all products.")
	SaleQueueDepthPeak = sales.declare(Gauge, "queue_depth_peak", "The most entries queued at any moment of the last minute.")
	SaleQueueCapacity  = sales.declare(Gauge, "queue_capacity", "Entries that each product's queue can hold; 0 in sync mode.")
	SaleQueueUse       = sales.declare(Gauge, "queue_use_ratio", "The fullest product's queue, as a share of its capacity.")
	SaleOldestEntry    = sales.declare(Gauge, "oldest_entry_seconds", "How long the oldest queued entry has waited so far.")
	SaleDeadLetters    = sales.declare(Gauge, "dead_letters", "Entries that wait for a person.")
	SaleUnits          = sales.declare(Gauge, "units",
		"A product's units, by place: on_sale, queued, dead_letter or ordered.", "product", "place")
	SaleDisagreements = sales.declare(Gauge, "audit_disagreements",
		"The latest audits in a row in which a product's books did not balance.", "product")
	SaleLost = sales.declare(Counter, "lost_buyers_total",
		"Buyers who held a unit, queued or as a dead letter, and lost it with Redis's data.")
	SaleRecentlyLost = sales.declare(Gauge, "recently_lost_buyers",
		"Those lost in the last five minutes, also from before this instance started.")
	SaleBlind = sales.declare(Gauge, "blind",
		"1 for what the instance cannot see: postgres, redis, stray, rebuild or audit. Its stock, queue and books are then the last known.", "what")

	SaleLatency      = sales.declare(Histogram, "request_seconds", "Time from a buyer's request to its answer.")
	SaleStageLatency = sales.declare(Histogram, "stage_seconds",
		"Time spent in each stage. For the queue stage it is the delay from queue to order.", "stage")
)
