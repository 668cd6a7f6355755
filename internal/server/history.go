package server

import (
	"cmp"
	"context"

	"github.com/poolwatch/poolwatch/internal/report"
)

// keepHistory records the reports until ctx ends.
func (s *Server) keepHistory(ctx context.Context) {
	if s.data == "" {
		s.log.Info("nothing is stored: history, incidents and undelivered alerts go when the dashboard stops")
	} else {
		s.log.Info("history, incidents, alerts and controls are kept on disk", "directory", s.data)
	}
	var logged string
	s.history.Run(ctx, func() *report.Report {
		if warning := s.history.Warning(); warning != logged {
			logged = warning
			s.log.Warn(cmp.Or(warning, "history is being saved again"))
		}
		rep, _ := s.Latest()
		return rep
	})
}
