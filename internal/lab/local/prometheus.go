package local

import (
	"context"
	"maps"
)

var prometheusProgram = program{names: []string{"prometheus"}, apt: "prometheus", mac: "brew install prometheus"}

// PrometheusOptions configure StartPrometheus.
type PrometheusOptions struct {
	// Config is the text of prometheus.yml.
	Config string
	// Files are written beside it, by name: rule files, for example.
	Files map[string]string
	// Past is samples that it starts with, as OpenMetrics text with timestamps.
	Past string
}

// Prometheus is a private Prometheus server.
type Prometheus struct{ *Server }

// StartPrometheus starts a server and waits until it answers queries. Its first
// scrape comes some five seconds later.
func StartPrometheus(ctx context.Context, opts PrometheusOptions) (*Prometheus, error) {
	path, promtool, err := prometheusProgram.findWith("promtool")
	if err != nil {
		return nil, err
	}
	files := map[string]string{"prometheus.yml": opts.Config, "past.txt": opts.Past}
	maps.Copy(files, opts.Files)
	return launch[Prometheus](ctx, recipe{
		name:  "prometheus",
		files: files,
		prepare: func(ctx context.Context, c *cleaner) error {
			if opts.Past == "" {
				return nil
			}
			return c.run(ctx, promtool, "tsdb", "create-blocks-from", "openmetrics", "past.txt", "data")
		},
		command: func(_ workdir, port int) ([]string, error) {
			return []string{path, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=" + address(port)}, nil
		},
		ready: "Server is ready to receive web requests",
	})
}

// URL is the server's base URL.
func (p *Prometheus) URL() string { return "http://" + p.Addr() }
