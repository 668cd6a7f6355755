package seckill

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
)

const gateName = "seckill"

// seat is the sale's place in a Watcher. A Watcher keeps its members for good,
// so one Sale after another shares the seat and its gate, and the series go on.
type seat struct {
	sale atomic.Pointer[Sale]

	mu   sync.Mutex // held while a Sale takes the seat
	gate *poolwatch.Gate
}

// seats finds a Watcher's seat, and keeps neither alive.
var seats = struct {
	sync.Mutex
	byWatcher map[weak.Pointer[poolwatch.Watcher]]weak.Pointer[seat]
}{byWatcher: map[weak.Pointer[poolwatch.Watcher]]weak.Pointer[seat]{}}

func seatAt(w *poolwatch.Watcher) (*seat, error) {
	seats.Lock()
	defer seats.Unlock()
	key := weak.Make(w)
	if s := seats.byWatcher[key].Value(); s != nil {
		return s, nil
	}
	s := new(seat)
	if err := w.AddSale(s); err != nil {
		return nil, err
	}
	seats.byWatcher[key] = weak.Make(s)
	runtime.AddCleanup(w, forgetSeat, key)
	return s, nil
}

func forgetSeat(key weak.Pointer[poolwatch.Watcher]) {
	seats.Lock()
	defer seats.Unlock()
	delete(seats.byWatcher, key)
}

// take seats the Sale that build makes around the gate that cfg asks for.
func (s *seat) take(cfg Config, build func(*poolwatch.Gate) (*Sale, error)) (*Sale, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.sale.Load(); last != nil && !last.ended.Load() {
		return nil, errors.New("the Watcher already has a Sale, whose Run has not returned; one Sale serves all products")
	}
	gate, err := s.gateFor(cfg)
	if err != nil {
		return nil, err
	}
	sale, err := build(gate)
	if err == nil {
		s.sale.Store(sale)
	}
	return sale, err
}

func (s *seat) gateFor(cfg Config) (gate *poolwatch.Gate, err error) {
	switch {
	case cfg.NoGate && s.gate != nil:
		// The last Sale's gate stays on the dashboard, where it must not look like a limit.
		return nil, s.gate.SetPermits(int(cfg.Pool.Config().MaxConns))
	case cfg.NoGate:
		return nil, nil
	case s.gate != nil:
		return s.gate, s.gate.SetPermits(cfg.Permits)
	}
	s.gate, err = cfg.Watcher.NewGate(gateName, poolwatch.GateOptions{Pool: cfg.PoolName, Permits: cfg.Permits})
	return s.gate, err
}

// Cut implements model.SaleProbe.
func (s *seat) Cut(p frame.Period) (frame.SaleFrame, []frame.Event) {
	if sale := s.sale.Load(); sale != nil {
		return sale.floor.Cut(p)
	}
	return frame.SaleFrame{Period: p}, nil
}

// Status implements model.SaleProbe.
func (s *seat) Status() frame.SaleStatus {
	if sale := s.sale.Load(); sale != nil {
		return sale.floor.Status()
	}
	return frame.SaleStatus{Mode: frame.ModeSync}
}
