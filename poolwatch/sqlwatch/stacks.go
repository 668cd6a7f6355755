package sqlwatch

import (
	"bytes"
	"context"
	"math"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
	"github.com/poolwatch/poolwatch/poolwatch/internal/sampled"
)

const (
	// The waiters' stacks are looked at once somebody has waited for stalledAfter, and at most every lookEvery.
	stalledAfter = 50 * time.Millisecond
	lookEvery    = 150 * time.Millisecond
	// restPerLook keeps a pool's looks to 2% of a core, however many goroutines there are.
	// The first seconds of a stall decide its cause, so looks that take burst in all need no rest.
	restPerLook = 50
	burst       = 400 * time.Millisecond
)

// waiting is the callers who wait with one stack.
type waiting struct {
	stack   frame.Stack
	path    *profiler.Path
	callers int
}

// lastLook serves all the pools of the process, since a profile has the waiters of all.
var lastLook struct {
	sync.Mutex
	at  meter.Instant
	all []waiting
}

// look returns the waiters of every DB, and the time that it spent on that.
func look() (all []waiting, spent time.Duration) {
	lastLook.Lock()
	defer lastLook.Unlock()
	if began := meter.Now(); lastLook.at == 0 || began.Since(lastLook.at) >= lookEvery/2 {
		lastLook.all = waitingInDBs()
		lastLook.at = meter.Now()
		// A process that was paused meanwhile has not spent that time.
		spent = min(lastLook.at.Since(began), time.Duration(runtime.NumGoroutine())*20*time.Microsecond)
	}
	return slices.Clone(lastLook.all), spent
}

func (p *probe) lookAtWaiters(ctx context.Context) {
	var restedAt meter.Instant
	sampled.Every(ctx, lookEvery, func() {
		now := meter.Now()
		p.mu.Lock()
		due := restedAt.Since(now) < restPerLook*burst && p.queue.longestWait(now) >= stalledAfter
		p.mu.Unlock()
		if due {
			all, spent := look()
			p.takeStacks(all)
			restedAt = max(restedAt, now) + meter.Instant(restPerLook*spent)
		}
	})
}

// takeStacks keeps this pool's. A stack does not tell its DB, so if far more wait than do
// here, only familiar ones count. Where several DBs have the same callers, each takes its share.
func (p *probe) takeStacks(all []waiting) {
	p.mu.Lock()
	defer p.mu.Unlock()
	queued := len(p.queue.waiters)
	tooMany := func() bool { return callersIn(all) > queued+queued/4+2 }
	if tooMany() {
		all = slices.DeleteFunc(all, func(w waiting) bool { return queued == 0 || !p.profiler.Knows(w.stack) })
	}
	share := 1.0
	if tooMany() {
		share = float64(queued) / float64(callersIn(all))
	}
	for i, w := range all {
		all[i].path, all[i].callers = p.profiler.PathAt(w.stack), int(math.Round(share*float64(w.callers)))
	}
	p.queue.stacks = all
}

func callersIn(all []waiting) (callers int) {
	for _, w := range all {
		callers += w.callers
	}
	return callers
}

// waitingInDBs returns the goroutines that are in the queue of any DB. It reads the profile's
// lines "3 @ 0x47d 0x45a …", since runtime.GoroutineProfile cuts a stack short of an ORM's callers.
func waitingInDBs() (all []waiting) {
	var text bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&text, 1) // A Buffer takes everything.
	for line := range strings.Lines(text.String()) {
		count, addresses, _ := strings.Cut(line, " @ ")
		callers, err := strconv.Atoi(count)
		if err != nil {
			continue
		}
		var pcs []uintptr
		for address := range strings.FieldsSeq(addresses) {
			pc, _ := strconv.ParseUint(address, 0, 64)
			pcs = append(pcs, uintptr(pc))
		}
		if waitsInDB(pcs) {
			all = append(all, waiting{stack: profiler.StackOf(pcs), callers: callers})
		}
	}
	return all
}

func waitsInDB(pcs []uintptr) bool {
	frames := runtime.CallersFrames(pcs)
	f, more := frames.Next()
	for more && strings.HasPrefix(f.Function, "runtime.") {
		f, more = frames.Next()
	}
	return f.Function == "database/sql.(*DB).conn"
}
