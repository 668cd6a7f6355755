package app

import (
	"context"
	"os"
)

// ReloadOn reads the settings again at each signal, until ctx ends. If they are
// wrong the old ones stay, and the log and every page say so.
func (a *App) ReloadOn(ctx context.Context, signals <-chan os.Signal, read func() (Settings, error)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		before := a.settings.Load()
		settings, err := read()
		if err == nil {
			err = a.Reload(settings)
		}
		if err != nil {
			a.log.Error("the new settings are wrong, so the old ones stay", "error", err)
			a.notices.set(reloadNotice, "The new settings are wrong, so the old ones stay: "+err.Error())
			continue
		}
		a.notices.set(reloadNotice, "")
		a.log.Info("the settings have been reloaded")
		if settings.Listen != before.Listen || settings.Data != before.Data || settings.History != before.History || settings.WebConfig != before.WebConfig || settings.NoLogin != before.NoLogin {
			a.log.Warn("listen, data, history, web_config and no_login change only at a restart")
		}
	}
}
