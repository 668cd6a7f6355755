package app

import (
	"context"
	"sync"

	"github.com/poolwatch/poolwatch/internal/collect/dbview"
	"github.com/poolwatch/poolwatch/internal/report"
)

// databases are the monitors that are running.
type databases struct {
	mu       sync.Mutex
	monitors map[DatabaseSettings]*dbview.Monitor
}

func (d *databases) follow(ctx context.Context, settings DatabaseSettings) {
	monitor, err := dbview.New(string(settings.DSN))
	if err != nil {
		return // The settings have been checked.
	}
	d.mu.Lock()
	if d.monitors == nil {
		d.monitors = map[DatabaseSettings]*dbview.Monitor{}
	}
	d.monitors[settings] = monitor
	d.mu.Unlock()

	monitor.Run(ctx)

	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.monitors, settings)
}

// addTo puts the views in the snapshot, and returns them by their names in the settings.
func (d *databases) addTo(snapshot *report.Snapshot, settings *Settings) map[string]*report.Database {
	var names []string
	d.mu.Lock()
	for _, database := range settings.Databases {
		if monitor, ok := d.monitors[database]; ok {
			snapshot.Databases, names = append(snapshot.Databases, monitor.View()), append(names, database.Name)
		}
	}
	d.mu.Unlock()

	views := make(map[string]*report.Database, len(names))
	for i, name := range names {
		views[name] = &snapshot.Databases[i]
	}
	return views
}
