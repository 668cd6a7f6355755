package frame

// OpenReason says why a connection was opened.
type OpenReason uint8

// The reasons for an open.
const (
	OpenUnknown OpenReason = iota
	OpenDemand             // a caller found nothing idle
	OpenRefill             // the pool restored its minimum, or was warmed
)

var openReasonNames = [...]string{"unknown", "demand", "refill"}

func (r OpenReason) String() string { return NameAt(openReasonNames[:], int(r)) }

// CloseReason says why a connection was closed.
type CloseReason uint8

// The reasons for a close.
const (
	CloseUnknown    CloseReason = iota
	CloseLifetime               // it reached its maximum lifetime
	CloseIdle                   // it was idle for too long, or above the idle limit
	CloseCancelled              // its caller's context ended in the middle of a query
	CloseBroken                 // the server or the network ended it
	CloseFailedPing             // it did not answer the ping before use
	CloseDirty                  // it was released inside a transaction
	CloseRejected               // the user's hook turned it down
	ClosePoolClosed             // the pool was closed or reset
)

var closeReasonNames = [...]string{
	"unknown", "lifetime", "idle", "cancelled", "broken", "failed_ping", "dirty", "rejected", "pool_closed",
}

func (r CloseReason) String() string { return NameAt(closeReasonNames[:], int(r)) }

// NameAt names an enumeration's value; one from a newer version is unknown.
func NameAt(names []string, i int) string {
	if i >= len(names) {
		return "unknown"
	}
	return names[i]
}

// OpenCounts counts opens, indexed by OpenReason.
type OpenCounts [len(openReasonNames)]int64

// Add adds more to c.
func (c *OpenCounts) Add(more OpenCounts) { addCounts(c[:], more[:]) }

// Sum counts the opens of every reason.
func (c OpenCounts) Sum() int64 { return SumCounts(c[:]) }

// CloseCounts counts closes, indexed by CloseReason.
type CloseCounts [len(closeReasonNames)]int64

// Add adds more to c.
func (c *CloseCounts) Add(more CloseCounts) { addCounts(c[:], more[:]) }

// Sum counts the closes of every reason.
func (c CloseCounts) Sum() int64 { return SumCounts(c[:]) }

func addCounts(counts, more []int64) {
	for i, n := range more {
		counts[i] += n
	}
}

// SumCounts adds up the counts of an enumeration's values.
func SumCounts(counts []int64) (sum int64) {
	for _, n := range counts {
		sum += n
	}
	return sum
}
