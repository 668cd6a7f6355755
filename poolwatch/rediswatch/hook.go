package rediswatch

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
	"github.com/poolwatch/poolwatch/poolwatch/internal/route"
)

// longestName is well above that of any command, or any module's.
const longestName = 32

// A node is its client's hook. One cannot be taken off again, so it stands aside once the node is no longer watched.

func (n *node) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if n.left.Load() || greets(cmd) || ctx.Err() != nil {
			return next(ctx, cmd)
		}
		c := n.begin(ctx, nameOf(cmd))
		defer n.end(c)
		c.err = next(ctx, cmd)
		return c.err
	}
}

func (n *node) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	ownPool := cmp.Or(n.client.Options().PipelinePoolSize, redis.DefaultPipelinePoolSize)
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if n.left.Load() || len(cmds) == 0 || greets(cmds[0]) || ctx.Err() != nil {
			return next(ctx, cmds)
		}
		if int(n.pipelines.Add(1)) <= ownPool {
			defer n.pipelines.Add(-1)
			return next(ctx, cmds)
		}
		n.pipelines.Add(-1)
		c := n.begin(ctx, "pipeline")
		defer n.end(c)
		c.err = next(ctx, cmds)
		return c.err
	}
}

func (n *node) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		began := time.Now()
		conn, err := next(ctx, network, address)
		n.probe.mu.Lock()
		defer n.probe.mu.Unlock()
		if err == nil {
			n.probe.record.Dialled(time.Since(began))
		} else if !errors.Is(err, context.Canceled) {
			n.probe.record.DialFailed(frame.OpenUnknown, time.Since(began), meter.NetworkCode(err))
		}
		return conn, err
	}
}

// greets reports whether the command is one with which go-redis sets a new connection up, inside its caller's own.
func greets(cmd redis.Cmder) bool {
	switch cmd.Name() {
	case "hello", "auth", "select", "client", "readonly":
		return true
	}
	return false
}

// nameOf is in lower case. A stream's read says whether it may block.
func nameOf(cmd redis.Cmder) string {
	name := cmd.Name()
	if len(name) > longestName || strings.ContainsAny(name, " \t\r\n") { // a whole command line, given to Do by mistake
		return "unknown"
	}
	if name != "xread" && name != "xreadgroup" {
		return name
	}
	for _, arg := range cmd.Args() {
		option, _ := arg.(string)
		switch {
		case strings.EqualFold(option, "block"):
			return name + " block"
		case strings.EqualFold(option, "streams"):
			return name
		}
	}
	return name
}

func (n *node) begin(ctx context.Context, name string) *call {
	p, c := n.probe, &call{name: name, began: meter.Now()}
	here, routeName := profiler.Here(), route.Of(ctx)
	p.mu.Lock()
	c.path = p.profiler.Path(here, routeName)
	first := c.path.Arrived()
	c.place = n.waiting.PushBack(c)
	if n.waiting.Len() == 1 && n.holding.Len() < n.limit() {
		n.serveNext(c.began)
	}
	p.mu.Unlock()
	if first != 0 {
		p.holders.Note(first)
	}
	return c
}

// refusalCode is for an error with which the server turns a connection down.
func refusalCode(err error) frame.ErrorCode {
	switch {
	case err == nil:
	case redis.IsAuthError(err):
		return frame.CodeLoginRefused
	case redis.IsMaxClientsError(err):
		return frame.CodeTooManyConnections
	}
	return ""
}

func (n *node) end(c *call) {
	p, now := n.probe, meter.Now()
	failedDial, _ := errors.AsType[*net.OpError](c.err)
	code := refusalCode(c.err)
	refused := code != "" || failedDial != nil && failedDial.Op == "dial"
	gaveUp := errors.Is(c.err, context.Canceled) || errors.Is(c.err, context.DeadlineExceeded)
	p.mu.Lock()
	defer p.mu.Unlock()
	if code != "" { // It comes after the dial, in the greeting.
		p.record.DialFailed(frame.OpenDemand, now.Since(c.began), code)
	}
	counts, held := &p.record.Counts, c.holds
	switch {
	case refused: // go-redis has counted it as served.
		counts.Refused++
		counts.Acquired--
	case gaveUp && !held: // go-redis counts only its own PoolTimeout.
		counts.Timeouts++
	case errors.Is(c.err, redis.ErrPoolExhausted):
		counts.Timeouts++
		counts.Acquired--
	case !errors.Is(c.err, redis.ErrPoolTimeout):
		if !held { // It was served some time since the last reading.
			n.serve(c, max(c.began, n.readAt))
		}
		p.record.Released(now.Since(c.heldSince))
		c.path.Released(now.Since(c.heldSince))
	}
	n.leave(c, now)
	if held && n.waiting.Len() > 0 {
		n.serveNext(now)
	}
}
