package pgxwatch

import (
	"cmp"
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

// socket knows whether its user waits for the server, and how long answers take.
type socket struct {
	net.Conn
	reading, writing atomic.Bool
	// asked is set by a write, and cleared between calls. A read without it only listens for notifications.
	asked atomic.Bool
	// sent is when the write that has no answer yet began, or 0. used is when anything last came or went.
	sent, used atomic.Int64
	// quickest is the shortest time from a write to its answer, or 0.
	quickest atomic.Int64
}

func (s *socket) Read(b []byte) (int, error) {
	s.reading.Store(true)
	n, err := s.Conn.Read(b)
	now := int64(meter.Now())
	s.used.Store(now)
	s.reading.Store(false)
	if sent := s.sent.Swap(0); sent != 0 && n > 0 {
		s.quickest.Store(min(cmp.Or(s.quickest.Load(), now-sent), now-sent))
	}
	return n, err
}

func (s *socket) Write(b []byte) (int, error) {
	now := int64(meter.Now())
	s.used.Store(now)
	s.sent.CompareAndSwap(0, now)
	s.asked.Store(true)
	s.writing.Store(true)
	n, err := s.Conn.Write(b)
	s.writing.Store(false)
	return n, err
}

func (s *socket) awaitsAnswer() bool {
	return s.asked.Load() && (s.reading.Load() || s.writing.Load() || s.sent.Load() != 0)
}

func (s *socket) cutRoundTrip() time.Duration { return time.Duration(s.quickest.Swap(0)) }

// NetConn returns the connection that the user's DialFunc made, as a tls.Conn does.
func (s *socket) NetConn() net.Conn { return s.Conn }

// dialThrough wraps the sockets that dial makes for c. pgconn may try several
// hosts, and keeps the last; later dials carry cancel requests, and are left alone.
func (c *conn) dialThrough(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		raw, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c.probe.mu.Lock()
		defer c.probe.mu.Unlock()
		if c.id != 0 {
			return raw, nil
		}
		c.socket = &socket{Conn: raw}
		return c.socket, nil
	}
}
