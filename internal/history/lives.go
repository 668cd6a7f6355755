package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// livesAtOnce bounds the closes of one write, when a whole fleet churns. The frames count them all.
const livesAtOnce = 1000

// Closes returns the close of each connection that was open during r, with its dial, in order. They are kept as long as seconds are.
func (s *Store) Closes(ctx context.Context, of report.Subject, r report.Range) (closes []frame.Event, err error) {
	err = s.read(ctx, func(db *transaction) {
		id, _ := findSeries(db, seriesKey{poolKind.name, report.Subject{PoolKey: of.PoolKey}})
		var closed, conn, opened, dial, reason, uses int64
		db.each("read lives", []any{id, r.From.UnixMilli(), r.To.UnixMilli(), of.Instance}, []any{&closed, &conn, &opened, &dial, &reason, &uses}, func() {
			closes = append(closes, frame.Event{
				At: time.UnixMilli(closed), Kind: frame.EventClosed, Conn: uint64(conn), Close: frame.CloseReason(reason),
				Age: time.Duration(closed-opened) * time.Millisecond, Dial: time.Duration(dial) * time.Microsecond, Uses: uses,
			})
		})
	})
	return closes, err
}

// recordLives stores the connections that have closed since the pool's frames were last written, which was until written.
func (r *recorder) recordLives(db *transaction, w report.PoolWindow, written time.Time) {
	s := r.series[seriesKey{poolKind.name, report.Subject{PoolKey: w.PoolKey}}]
	if s == nil {
		return
	}
	put := func(instance string, e frame.Event) {
		if r.livesLeft > 0 {
			r.livesLeft--
			db.exec("put life", s.id, e.At.UnixMilli(), instance, int64(e.Conn), e.At.Add(-e.Age).UnixMilli(), e.Dial.Microseconds(), int64(e.Close), e.Uses)
		}
	}
	before := s.conns
	s.conns = nil
	for i := range w.Instances {
		in := &w.Instances[i]
		if in.Coarsened() || len(in.Conns)+len(in.Events) == 0 {
			continue
		}
		for _, e := range closesAfter(in.Events, written) {
			put(in.Instance, withDial(e, before[in.Instance]))
		}
		if s.conns == nil {
			s.conns = make(map[string][]frame.Conn, len(w.Instances))
		}
		s.conns[in.Instance] = in.Conns
	}
	for i := range w.Departed {
		in := &w.Departed[i]
		if _, justLeft := before[in.Instance]; !justLeft {
			continue
		}
		for _, e := range closesAfter(in.Events, written) {
			put(in.Instance, withDial(e, before[in.Instance]))
		}
		// A process that ends has no time to tell of its last connections.
		for _, c := range in.Conns {
			put(in.Instance, frame.Event{At: in.Callers.At, Conn: c.ID, Close: frame.ClosePoolClosed, Age: in.Callers.At.Sub(c.Opened), Dial: c.Dial, Uses: c.Uses})
		}
	}
}

// withDial gives a close its connection's dial, if that was open at the last write.
func withDial(closed frame.Event, open []frame.Conn) frame.Event {
	if i := slices.IndexFunc(open, func(c frame.Conn) bool { return c.ID == closed.Conn }); i >= 0 {
		closed.Dial = cmp.Or(closed.Dial, open[i].Dial)
	}
	return closed
}

// closesAfter gives each close the dial that opened it, if that is among the events. A restart's closes are told late.
func closesAfter(events []frame.Event, after time.Time) (closes []frame.Event) {
	restarted := false
	for i, e := range slices.Backward(events) {
		restarted = restarted && e.Close == frame.ClosePoolClosed || e.Kind == frame.EventRestart && after.Sub(e.At) < packDelay
		if !restarted && after.Sub(e.At) > packDelay {
			break
		}
		if e.Kind != frame.EventClosed || !restarted && e.At.Before(after) {
			continue
		}
		for _, earlier := range slices.Backward(events[:i]) {
			if earlier.Kind == frame.EventOpened && earlier.Conn == e.Conn {
				e.Dial = earlier.Dial
				break
			}
		}
		closes = append(closes, e)
	}
	return closes
}
