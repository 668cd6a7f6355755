package sqlwatch

import (
	"cmp"
	"database/sql"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/private"
)

// defaultIdleLimit is database/sql's, which it keeps as 0.
const defaultIdleLimit = 2

// insides is what a DB tells nobody: its limits and timers, and who is in its queue.
// DB.Stats counts the callers who join that, and never those who leave it.
type insides struct {
	// mu is the DB's own lock, and guards the rest. A DB may close a connection under it, so it comes before the probe's.
	mu                       *sync.Mutex
	maxOpen, maxIdle         *int
	maxLifetime, maxIdleTime *time.Duration
	waitCount                *int64
	waitDuration             *atomic.Int64
	free, requests           reflect.Value
}

// insidesOf returns nil if this version of Go lacks any of them.
func insidesOf(db *sql.DB) *insides {
	in := &insides{
		mu: private.Field[sync.Mutex](db, "mu"), maxOpen: private.Field[int](db, "maxOpen"), maxIdle: private.Field[int](db, "maxIdleCount"),
		maxLifetime: private.Field[time.Duration](db, "maxLifetime"), maxIdleTime: private.Field[time.Duration](db, "maxIdleTime"),
		waitCount: private.Field[int64](db, "waitCount"), waitDuration: private.Field[atomic.Int64](db, "waitDuration"),
		free: private.Value(db, "freeConn"), requests: private.Value(db, "connRequests", "s"),
	}
	missing := []bool{
		in.mu == nil, in.maxOpen == nil, in.maxIdle == nil, in.maxLifetime == nil, in.maxIdleTime == nil, in.waitCount == nil, in.waitDuration == nil,
		in.free.Kind() != reflect.Slice, in.requests.Kind() != reflect.Slice,
	}
	if slices.Contains(missing, true) {
		return nil
	}
	if request := in.requests.Type().Elem(); request.Kind() != reflect.Struct || request.NumField() == 0 || request.Field(0).Type.Kind() != reflect.Chan {
		return nil
	}
	return in
}

// ticket is the channel on which one caller waits.
type ticket unsafe.Pointer

// reading is a DB at one moment.
type reading struct {
	free    int
	tickets []ticket
	// joined and waited are the totals of Stats.
	joined int64
	waited time.Duration
}

// read takes mu to be held. It reuses the room of an earlier reading.
func (in *insides) read(room []ticket) reading {
	r := reading{free: in.free.Len(), tickets: room[:0], joined: *in.waitCount, waited: time.Duration(in.waitDuration.Load())}
	for i := range in.requests.Len() {
		r.tickets = append(r.tickets, ticket(in.requests.Index(i).Field(0).UnsafePointer()))
	}
	return r
}

// settings takes mu to be held.
func (in *insides) settings() frame.Settings {
	s := settingsWith(*in.maxOpen)
	s.MinIdle = frame.Known(min(max(0, cmp.Or(*in.maxIdle, defaultIdleLimit)), s.Max.Or(1<<31-1)))
	s.MaxLifetime, s.IdleTimeout = frame.Known(*in.maxLifetime), frame.Known(*in.maxIdleTime)
	return s
}

// settingsWith has those that database/sql lacks as off.
func settingsWith(limit int) frame.Settings {
	off := frame.Known(time.Duration(0))
	return frame.Settings{Max: frame.KnownIf(limit > 0, limit), Unlimited: limit <= 0, LifetimeJitter: off, Keepalive: off, AcquireTimeout: off}
}
