package poolwatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/poolwatch/internal/permits"
)

const (
	// maxMembers bounds a Watcher's pools, and its gates. It is far above real
	// use, and stops a service that makes one for each request.
	maxMembers = 256
	// lingerCuts is how long a closed member stays, so that its last frames are read.
	lingerCuts = int(5 * time.Second / frame.FrameLength)
)

var errNameTaken = errors.New("the name is already in use; give each its own, or close the other first")

type probe[Frame, Status any] interface {
	Cut(frame.Period) (Frame, []frame.Event)
	Status() Status
}

// member is a pool, a gate or a sale.
type member[Frame, Status, Tally any] struct {
	name    string
	probe   probe[Frame, Status]
	holders *permits.Holders
	stop    func() // ends the probe's background work; may be nil
	*series[Frame, Tally]
}

type (
	poolMember = member[frame.PoolFrame, frame.PoolStatus, metrics.PoolTally]
	gateMember = member[frame.GateFrame, frame.GateStatus, metrics.GateTally]
	saleMember = member[frame.SaleFrame, frame.SaleStatus, metrics.SaleTally]
)

// series is what has been recorded under a name. A member that replaces a closed one carries it on.
type series[Frame, Tally any] struct {
	tally      Tally
	journal    journal[Frame]
	profiles   profileJournal // of a pool whose probe makes them
	merge      func(frame.Axis, []Frame) Frame
	closedCuts int // under the Watcher's lock

	mu sync.Mutex
	// carried is at most one frame: what replaced members recorded since the last cut.
	carried []Frame
}

func (m member[F, S, T]) closed() bool {
	probe, ok := m.probe.(interface{ Closed() bool })
	return ok && probe.Closed()
}

func (m member[F, S, T]) cut(p frame.Period) (F, []frame.Event) {
	f, events := m.probe.Cut(p)
	m.mu.Lock()
	defer m.mu.Unlock()
	f = m.merge(frame.OverTime, append(m.carried, f))
	m.carried = nil
	return f, events
}

func (m member[F, S, T]) retire() {
	if m.stop != nil {
		m.stop()
	}
	// So short a span adds the counts to the next frame, and leaves its means alone.
	last, events := m.cut(frame.Period{Span: time.Nanosecond})
	m.journal.note(events...)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.carried = append(m.carried, last)
}

func indexOf[F, S, T any](all []member[F, S, T], name string) int {
	return slices.IndexFunc(all, func(m member[F, S, T]) bool { return m.name == name })
}

// join puts m in a copy of the list: in the place of a closed namesake, at the
// end, or at the limit in the place of any closed member.
func join[F, S, T any](watching context.Context, list *[]member[F, S, T], m member[F, S, T]) error {
	all := *list
	place := indexOf(all, m.name)
	switch {
	case watching.Err() != nil:
		return errClosed
	case m.name == "" || !fitsName(m.name):
		return fmt.Errorf("a name must be 1 to %d bytes of UTF-8", maxNameBytes)
	case place >= 0 && !all[place].closed():
		return errNameTaken
	case place >= 0:
		m.series = all[place].series
		m.closedCuts = 0
	case len(all) < maxMembers:
		*list = append(slices.Clip(all), m)
		return nil
	default:
		place = slices.IndexFunc(all, member[F, S, T].closed)
	}
	if place < 0 {
		return fmt.Errorf("the Watcher already has %d, which is the limit; make them once, at start", maxMembers)
	}
	all[place].retire()
	*list = slices.Clone(all)
	(*list)[place] = m
	return nil
}

// dropClosed counts a cut, and leaves out the members that have lingered long enough.
func dropClosed[F, S, T any](all []member[F, S, T]) (kept []member[F, S, T]) {
	for _, m := range all {
		if m.closed() {
			m.closedCuts++
		}
		if m.closedCuts > lingerCuts {
			m.retire()
		} else {
			kept = append(kept, m)
		}
	}
	return kept
}
