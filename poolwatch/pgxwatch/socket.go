package pgxwatch

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// socket knows whether somebody is blocked reading from it. That is all that
// tells a holder who waits for the server from one who forgot the connection.
type socket struct {
	net.Conn
	reading atomic.Bool
}

func (s *socket) Read(b []byte) (int, error) {
	s.reading.Store(true)
	n, err := s.Conn.Read(b)
	s.reading.Store(false)
	return n, err
}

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
