package local

import (
	"context"
	"slices"
	"syscall"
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
	// Flags are further command-line flags.
	Flags []string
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
	server, err := launch(ctx, recipe{
		name: "prometheus",
		prepare: func(ctx context.Context, j *janitor) error {
			for name, text := range opts.Files {
				if err := j.dir.write(name, text); err != nil {
					return err
				}
			}
			if opts.Past != "" {
				if err := j.dir.write("past.txt", opts.Past); err != nil {
					return err
				}
				if err := j.run(ctx, promtool, "tsdb", "create-blocks-from", "openmetrics", "past.txt", "data"); err != nil {
					return err
				}
			}
			return j.dir.write("prometheus.yml", opts.Config)
		},
		command: func(_ workdir, port int) ([]string, error) {
			argv := []string{path, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=" + address(port)}
			return slices.Concat(argv, opts.Flags), nil
		},
		ready: "Server is ready to receive web requests",
		stop:  syscall.SIGTERM,
		crash: syscall.SIGKILL,
	})
	if err != nil {
		return nil, err
	}
	return &Prometheus{server}, nil
}

// URL is the server's base URL.
func (p *Prometheus) URL() string { return "http://" + p.Addr() }
