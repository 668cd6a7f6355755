package poolwatch

import (
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// The last fineProfiles stay as they were cut. Older ones, which only a dashboard
	// that has just started reads, are merged mergedProfiles at a time.
	fineProfiles   = int(10 * time.Second / frame.FrameLength)
	mergedProfiles = 8
	// keptProfileBytes holds frame.ProfileKept of some twenty busy routes.
	keptProfileBytes = 600 << 10
)

// profileJournal is a pool's recent profiles, each under the number of the cut that ended it.
type profileJournal struct {
	mu           sync.Mutex
	merged, fine fifo[frame.Profile]
	mergedBytes  int
}

func (j *profileJournal) add(tick uint64, p frame.Profile) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.fine.push(entry[frame.Profile]{tick: tick, value: p})
	if len(j.fine) < fineProfiles+mergedProfiles {
		return
	}
	last := j.fine[mergedProfiles-1].tick
	sum := frame.MergeProfiles(frame.OverTime, j.fine.between(0, last))
	j.fine.drop(mergedProfiles)
	size := cap(sum.Rows)*int(unsafe.Sizeof(frame.ProfileRow{})) + cap(sum.Paths)*int(unsafe.Sizeof(frame.PathUse{}))
	j.merged.push(entry[frame.Profile]{last, sum, size})
	j.mergedBytes += size
	for len(j.merged) > 0 && (j.mergedBytes > keptProfileBytes || p.End.Sub(j.merged[0].value.Start()) > frame.ProfileKept) {
		j.mergedBytes -= j.merged[0].bytes
		j.merged.drop(1)
	}
}

// read returns what the cuts after from, up to and including to, brought.
func (j *profileJournal) read(from, to uint64) []frame.Profile {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Concat(j.merged.between(from, to), j.fine.between(from, to))
}
