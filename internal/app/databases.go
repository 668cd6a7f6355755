package app

import (
	"context"
	"slices"
	"sync"

	"github.com/poolwatch/poolwatch/internal/dbview"
	"github.com/poolwatch/poolwatch/internal/model"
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

// addTo puts the views in the snapshot, and gives each pool that of its server.
func (d *databases) addTo(snapshot *model.Snapshot, settings *Settings) {
	var names []string
	d.mu.Lock()
	for _, database := range settings.Databases {
		if monitor, ok := d.monitors[database]; ok {
			snapshot.Databases, names = append(snapshot.Databases, monitor.View()), append(names, database.Name)
		}
	}
	d.mu.Unlock()

	for i := range snapshot.Pools {
		pool := &snapshot.Pools[i]
		if name := settings.forPool(pool.PoolKey).Database; name == "" {
			pool.Database = model.ServerOf(pool.Instances[0].Endpoint, snapshot.Databases)
		} else if j := slices.Index(names, name); j >= 0 {
			pool.Database = &snapshot.Databases[j]
		}
	}
}
