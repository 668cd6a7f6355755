package app

import (
	"context"
	"log/slog"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/ui"
)

// Replay serves the dashboard over one recording until ctx ends. It reads no target and writes nothing.
func Replay(ctx context.Context, recording *model.Recording, address string, log *slog.Logger) error {
	listener, err := listen(address)
	if err != nil {
		return err
	}
	log.Info("the dashboard is listening", "address", listener.Addr().String(), "url", access{}.url(listener))
	return serve(ctx, listener, access{}, ui.New(ui.Options{Replay: recording}), func() bool { return true }, log)
}
