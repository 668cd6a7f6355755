package sampled

// Balance derives the opens, and the closes that a driver does not count, from
// the sum of its open connections and its counted closes. An open raises that
// sum and an uncounted close lowers it.
//
// The sum also rises for an instant between a close being counted and being
// done, and during a dial that fails. So a rise must last for two readings, and
// a fall for two frames.
type Balance struct {
	latest, settled, reported int64
	wasShort                  bool
}

// Set records the sum's latest reading.
func (b *Balance) Set(sum int64) { b.latest, b.settled = sum, min(b.latest, sum) }

// Cut returns the opens and the uncounted closes since the last cut.
func (b *Balance) Cut() (opened, closed int64) {
	change := b.settled - b.reported
	if change < 0 && !b.wasShort {
		b.wasShort = true
		return 0, 0
	}
	b.reported, b.wasShort = b.settled, false
	return max(0, change), max(0, -change)
}
