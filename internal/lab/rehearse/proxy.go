package rehearse

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// proxy is the network between the pools and their server, with the faults that a pool meets there.
type proxy struct {
	listener net.Listener
	upstream atomic.Pointer[string]
	// dial delays each new connection, as TLS and authentication do.
	dial time.Duration
	// idleCutoff, if set, is when a silent connection is forgotten. As with a
	// balancer, neither end is told until it speaks again.
	idleCutoff time.Duration
	// blackHole swallows everything, as a dead switch does.
	blackHole atomic.Bool

	stop    context.CancelFunc
	running sync.WaitGroup
}

func startProxy(upstream string, dial, idleCutoff time.Duration) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &proxy{listener: listener, dial: dial, idleCutoff: idleCutoff, stop: stop}
	p.upstream.Store(&upstream)
	p.running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.running.Go(func() { p.carry(ctx, client) })
		}
	})
	return p, nil
}

func (p *proxy) close() {
	p.stop()
	_ = p.listener.Close()
	p.running.Wait()
}

func (p *proxy) carry(ctx context.Context, client net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	if !sleep(ctx, p.dial) {
		return
	}
	server, err := net.Dial("tcp", *p.upstream.Load())
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })

	var lastHeard atomic.Int64
	lastHeard.Store(time.Now().UnixNano())
	p.running.Go(func() {
		defer hangUp()
		_, _ = io.Copy(wire{p, server, &lastHeard}, client) // Either end may hang up.
	})
	_, _ = io.Copy(wire{p, client, &lastHeard}, server)
}

// wire is one direction of a connection.
type wire struct {
	*proxy
	to        io.Writer
	lastHeard *atomic.Int64
}

func (w wire) Write(data []byte) (int, error) {
	now := time.Now().UnixNano()
	silence := time.Duration(now - w.lastHeard.Swap(now))
	switch {
	case w.blackHole.Load():
		return len(data), nil
	case w.idleCutoff > 0 && silence > w.idleCutoff:
		return 0, net.ErrClosed
	}
	return w.to.Write(data)
}
