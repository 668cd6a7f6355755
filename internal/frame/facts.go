package frame

// Facts is the set of things that a source can tell about a pool. A frame's
// field whose fact is missing holds zero and means unknown. The exception is
// Waiting: without FactWaiterAges it may still hold the few waits that are
// certain to be going on, so that a total stall counts as harm.
type Facts uint32

// The facts, each with the fields that it vouches for.
const (
	FactConnections   Facts = 1 << iota // Total, Idle, Active
	FactOpening                         // Opening
	FactWaiters                         // Waiters
	FactWaiterAges                      // Waiting
	FactAttempts                        // Attempts, Acquired: every caller, not only those who waited
	FactWait                            // Wait's count and sum
	FactWaitQuantiles                   // Wait's bins
	FactWaitSplit                       // QueueWait, DialWait
	FactHold                            // Hold, Released
	FactDial                            // Dial
	FactDialFailures                    // DialsFailed, Refused
	FactTimeouts                        // Timeouts
	FactOpens                           // Opened
	FactCloses                          // Closed, perhaps all under CloseUnknown
	FactCloseReasons                    // at least the lifetime and idle entries of Closed
	FactHolders                         // Callers, Conns, OldestHolder, connection events
	FactProfile                         // Profiles by path; without it they are what the database's view shows

	// AllFacts is what a probe that sees every event can tell.
	AllFacts = FactProfile<<1 - 1
)

var factNames = [...]string{
	"connection counts", "connections being opened", "waiters", "waiters' ages", "arrivals",
	"wait time", "wait percentiles", "queueing apart from dialling", "hold time", "dial time",
	"failed dials", "timeouts", "opens", "closes", "close reasons", "holders", "routes and call paths",
}

// Has reports whether f holds every fact of want.
func (f Facts) Has(want Facts) bool { return f&want == want }

// CountsWaits reports whether f tells how many waits ended. Without that, a queue is all that shows of harm.
func (f Facts) CountsWaits() bool { return f.Has(FactWait) || f.Has(FactAttempts) }

// Missing returns the facts that f lacks.
func (f Facts) Missing() Facts { return AllFacts &^ f }

// Names lists f's facts in an operator's words.
func (f Facts) Names() []string {
	var names []string
	for i, name := range factNames {
		if f.Has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}
