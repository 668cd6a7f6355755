package front

import (
	"net/http"

	"github.com/poolwatch/poolwatch/internal/frame"
)

func (d *Door) serveStatus(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	b, err := d.readQuestion(r)
	if err != nil {
		write(w, http.StatusBadRequest, invalid(err))
		return
	}
	reply, status := d.floor.Holding(r.Context(), b.product, b.user), http.StatusOK
	if reply.Answer == frame.AnswerUnavailable {
		status = http.StatusServiceUnavailable
	}
	write(w, status, reply)
}
