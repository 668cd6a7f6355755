package server

import (
	"context"
	"log/slog"

	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/judge"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/access"
	"github.com/poolwatch/poolwatch/internal/server/config"
	"github.com/poolwatch/poolwatch/ui"
)

// Replay serves the dashboard over one recording until ctx ends. It reads no target. Of the
// settings it takes where to listen and the login, and it writes nothing but a password, off loopback.
func Replay(ctx context.Context, recording *report.Recording, settings config.Settings, log *slog.Logger) error {
	file, err := history.EncodeFile(*recording)
	if err != nil {
		return err
	}
	budget.OfRecording(recording)
	listener, err := access.Listen(settings.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	guard, err := access.New(settings, listener, func() (string, error) { return config.CreateDataDirectory(settings.Data, listener) })
	if err != nil {
		return err
	}
	pages := ui.New(ui.Options{Replay: recording, ReplayFile: file})
	return guard.Serve(ctx, pages, func() bool { return true }, log)
}

// AdviseOn works out the advice on a recording afresh, with what the operator knows.
func AdviseOn(recording *report.Recording, expected config.Expectations) ([]report.Advice, error) {
	settings := config.Settings{Pools: []config.Pool{{Expectations: expected}}}
	if err := settings.Pools[0].Check(); err != nil {
		return nil, err
	}
	return adviseOn(*recording, &settings), nil
}

// adviseOn draws on the recording alone, and leaves it as it is.
func adviseOn(r report.Recording, settings *config.Settings) []report.Advice {
	r.Report.Snapshot = r.Report.Within(report.Range{To: r.Range.To})
	settings.Apply(&r.Report.Snapshot)
	return judge.Recorded(&r).Advice
}
