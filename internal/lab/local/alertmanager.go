package local

import (
	"cmp"
	"context"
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
}

// Alertmanager is a private Alertmanager, outside any cluster.
type Alertmanager struct{ *Server }

// StartAlertmanager starts a server and waits until it takes alerts.
func StartAlertmanager(ctx context.Context, opts AlertmanagerOptions) (*Alertmanager, error) {
	path, err := alertmanagerProgram.find()
	if err != nil {
		return nil, err
	}
	return launch[Alertmanager](ctx, recipe{
		name:  "alertmanager",
		files: map[string]string{"alertmanager.yml": cmp.Or(opts.Config, silentAlertmanager)},
		command: func(_ workdir, port int) ([]string, error) {
			return []string{
				path, "--config.file=alertmanager.yml", "--storage.path=data",
				"--web.listen-address=" + address(port), "--cluster.listen-address=",
			}, nil
		},
		ready: "Listening on",
	})
}

// URL is the server's base URL.
func (a *Alertmanager) URL() string { return "http://" + a.Addr() }
