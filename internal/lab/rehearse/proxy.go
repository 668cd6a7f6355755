package rehearse

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
)

// proxy is the network between the pools and their server, with the faults that a pool meets there.
type proxy struct {
	address  string
	upstream atomic.Pointer[string]
	// dial delays each new connection, as TLS and authentication do.
	dial time.Duration
	// idleCutoff, if set, is when a silent connection is forgotten. As with a
	// balancer, neither end is told until it speaks again.
	idleCutoff time.Duration
	// blackHole swallows everything, as a dead switch does.
	blackHole atomic.Bool
	// latency is the duration that a round trip takes on top.
	latency atomic.Int64

	running sync.WaitGroup
	// close ends every connection.
	close func()
}

func startProxy(upstream string, dial, idleCutoff time.Duration) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{address: listener.Addr().String(), dial: dial, idleCutoff: idleCutoff}
	p.upstream.Store(&upstream)
	p.close = inBackground(context.Background(), func(ctx context.Context) {
		context.AfterFunc(ctx, func() { _ = listener.Close() })
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.running.Go(func() { p.forward(ctx, client) })
		}
		p.running.Wait()
	})
	return p, nil
}

func (p *proxy) forward(ctx context.Context, client net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	if !pause.For(ctx, p.dial) {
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
		_, _ = io.Copy(direction{p, server, &lastHeard}, client) // Either end may hang up.
	})
	_, _ = io.Copy(direction{p, client, &lastHeard}, server)
}

// direction is one direction of a connection.
type direction struct {
	*proxy
	to        io.Writer
	lastHeard *atomic.Int64
}

func (w direction) Write(data []byte) (int, error) {
	now := time.Now().UnixNano()
	silence := time.Duration(now - w.lastHeard.Swap(now))
	switch {
	case w.blackHole.Load():
		return len(data), nil
	case w.idleCutoff > 0 && silence > w.idleCutoff:
		return 0, net.ErrClosed
	}
	time.Sleep(time.Duration(w.latency.Load()) / 2)
	return w.to.Write(data)
}
