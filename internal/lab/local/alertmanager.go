package local

import (
	"cmp"
	"context"
	"slices"
	"syscall"
)

var alertmanagerProgram = program{
	names: []string{"alertmanager", "prometheus-alertmanager"},
	apt:   "prometheus-alertmanager",
	mac:   "download it from https://prometheus.io/download/#alertmanager, and put alertmanager and amtool on PATH",
}

// silentAlertmanager takes alerts and tells nobody.
const silentAlertmanager = "{route: {receiver: nobody}, receivers: [{name: nobody}]}"

// AlertmanagerOptions configure StartAlertmanager. The zero value works.
type AlertmanagerOptions struct {
	// Config is the text of alertmanager.yml. If it is empty, alerts are listed and go no further.
	Config string
	// Flags are further command-line flags.
	Flags []string
}

// Alertmanager is a private Alertmanager, outside any cluster.
type Alertmanager struct{ *Server }

// StartAlertmanager starts a server and waits until it takes alerts.
func StartAlertmanager(ctx context.Context, opts AlertmanagerOptions) (*Alertmanager, error) {
	path, err := alertmanagerProgram.find()
	if err != nil {
		return nil, err
	}
	server, err := launch(ctx, recipe{
		name: "alertmanager",
		prepare: func(_ context.Context, j *janitor) error {
			return j.dir.write("alertmanager.yml", cmp.Or(opts.Config, silentAlertmanager))
		},
		command: func(_ workdir, port int) ([]string, error) {
			argv := []string{
				path, "--config.file=alertmanager.yml", "--storage.path=data",
				"--web.listen-address=" + address(port), "--cluster.listen-address=",
			}
			return slices.Concat(argv, opts.Flags), nil
		},
		ready: "Listening on",
		stop:  syscall.SIGTERM,
		crash: syscall.SIGKILL,
	})
	if err != nil {
		return nil, err
	}
	return &Alertmanager{server}, nil
}

// URL is the server's base URL.
func (a *Alertmanager) URL() string { return "http://" + a.Addr() }
