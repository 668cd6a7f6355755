// Package grafana holds three dashboards that import into Grafana with no
// editing: Pools, Sale and Fleet. They read the poolwatch_* metrics from any
// Prometheus data source.
package grafana

//go:generate go run ./internal/build

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
)

// Files holds pools.json, sale.json and fleet.json, and provisioning.yml, which
// tells Grafana to load them.
//
//go:embed *.json provisioning.yml
var Files embed.FS

// Write copies Files into dir, which it creates if need be, and returns their
// paths. It replaces files of the same names.
func Write(dir string) (paths []string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	// Embedded files cannot fail to be read.
	names, _ := fs.Glob(Files, "*")
	for _, name := range names {
		content, _ := Files.ReadFile(name)
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return paths, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
