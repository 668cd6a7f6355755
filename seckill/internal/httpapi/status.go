package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/engine"
)

const (
	// refreshEvery is how often a stream's position is renewed. Its result comes at once.
	refreshEvery = 500 * time.Millisecond
	// repeatEvery keeps proxies from taking a quiet stream for a dead one.
	repeatEvery = 15 * time.Second
	// maxStreamAge frees the place of a forgotten tab. A browser reconnects by itself.
	maxStreamAge = 5 * time.Minute
	// sendTimeout cuts off a client that does not read.
	sendTimeout = 5 * time.Second
)

// forBuyer serves a request for a status, once it has read whose.
func (h *Handler) forBuyer(serve func(http.ResponseWriter, *http.Request, buyer)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if b, err := h.readQuestion(r); err != nil {
			write(w, http.StatusBadRequest, invalid(err))
		} else {
			serve(w, r, b)
		}
	}
}

func (h *Handler) serveStatus(w http.ResponseWriter, r *http.Request, b buyer) {
	reply, status := h.engine.Holding(r.Context(), b.product, b.user), http.StatusOK
	if reply.Answer == frame.AnswerUnavailable {
		status = http.StatusServiceUnavailable
	}
	write(w, status, reply)
}

func (h *Handler) serveEvents(w http.ResponseWriter, r *http.Request, b buyer) {
	select {
	case h.streams <- struct{}{}:
		defer func() { <-h.streams }()
	default:
		write(w, http.StatusTooManyRequests, busy("too many event streams; poll queue-status instead", time.Second))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold the events back
	ctx, cancel := context.WithTimeout(r.Context(), maxStreamAge)
	defer cancel()
	h.stream(ctx, w, b)
}

// stream sends the buyer's status whenever it changes, until it is final. NONE
// is final only after QUEUING, so that a client can listen before it submits.
func (h *Handler) stream(ctx context.Context, w http.ResponseWriter, b buyer) {
	var last engine.Reply
	var sent time.Time
	for queued := false; ; {
		reply := h.engine.Holding(ctx, b.product, b.user)
		if ctx.Err() != nil {
			return
		}
		if reply.Answer != last.Answer || reply.Position != last.Position || time.Since(sent) >= repeatEvery {
			if send(w, reply) != nil {
				return
			}
			last, sent = reply, time.Now()
		}
		switch {
		case reply.Answer == frame.AnswerCompleted, reply.Answer == frame.AnswerFailed, reply.Answer == frame.AnswerNone && queued:
			return
		case reply.Answer == frame.AnswerQueuing:
			queued = true
			b.product = reply.Product
		}
		h.engine.AwaitChange(ctx, b.user, reply, refreshEvery)
		if h.closing.Load() {
			return
		}
	}
}

func send(w http.ResponseWriter, reply engine.Reply) error {
	control := http.NewResponseController(w)
	// A writer that knows no deadlines leaves the limit to its server.
	_ = control.SetWriteDeadline(time.Now().Add(sendTimeout))
	if _, err := fmt.Fprintf(w, "data: %s\n", encode(reply)); err != nil {
		return err
	}
	err := control.Flush()
	_ = control.SetWriteDeadline(time.Now().Add(repeatEvery + sendTimeout))
	return err
}
