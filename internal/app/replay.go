package app

import (
	"context"
	"log/slog"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/ui"
)

// Replay serves the dashboard over one recording until ctx ends. It reads no target. Of the
// settings it takes where to listen and the login, and it writes nothing but a password, off loopback.
func Replay(ctx context.Context, recording *report.Recording, settings Settings, log *slog.Logger) error {
	file, err := history.EncodeFile(*recording)
	if err != nil {
		return err
	}
	budget.OfRecording(recording)
	listener, err := listen(settings.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	access, err := newAccess(settings, listener, func() (string, error) { return createDataDirectory(settings.Data, listener) })
	if err != nil {
		return err
	}
	log.Info("the dashboard is listening", "address", listener.Addr().String(), "url", access.url(listener))
	pages := ui.New(ui.Options{Replay: recording, ReplayFile: file})
	return serve(ctx, listener, access, pages, func() bool { return true }, log)
}

// AdviseOn works out the advice on a recording afresh, with what the operator knows.
func AdviseOn(recording *report.Recording, expected Expectations) ([]report.Advice, error) {
	if err := expected.check(); err != nil {
		return nil, err
	}
	expected.countInstances(&recording.Report.Pools[0])
	budget.OfRecording(recording)
	var advisor advise.Advisor
	advisor.Recall(&recording.Report, true)
	return advisor.Update(recording.AtWorst(), func(frame.PoolKey) advise.Given { return expected.given() }), nil
}
