package report

import "time"

// DefaultQueueDelay is how long a buyer may wait in the sale's queue, unless set.
const DefaultQueueDelay = 30 * time.Second

// Given is what the operator says of a pool, which no probe can see. Zero is unknown.
type Given struct {
	// PeakRate is the callers a second that the whole service expects.
	PeakRate float64
	// IdleCutoff is when a NAT or balancer drops a silent connection.
	IdleCutoff    time.Duration
	CallerTimeout time.Duration
	// QueueDelay is how long a buyer may wait in the sale's queue.
	QueueDelay time.Duration
	// Knee is a sweep's result for the pool's database.
	Knee *Knee
	// Database is the Alias of its server. Pooler is "database/user", "service/database/user" or "none".
	Database, Pooler string
}
