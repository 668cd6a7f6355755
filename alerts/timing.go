package alerts

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	prommodel "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/report"
)

// Alertmanager looks at a group of alerts after group_wait, and then once in each
// group_interval. An alert that fires and resolves between two looks pages nobody.
const (
	defaultGroupWait     = 30 * time.Second
	defaultGroupInterval = 5 * time.Minute
	// longestPause leaves out the pauses of a route for digests: an alert held for hours would hide the next.
	longestPause = 15 * time.Minute

	statusPath    = "/api/v2/status"
	statusTimeout = 2 * time.Second
	// maxStatus is ample for a configuration of some thousand routes.
	maxStatus = 8 << 20
)

// notifyTime is how long an Alertmanager with such pauses must hold an alert to have told someone.
// The margin lets another member of its cluster take over the notification.
func notifyTime(pause time.Duration) time.Duration { return pause + min(pause/2, 30*time.Second) }

// mustPage reports whether an alert has to reach people however briefly it fires.
// The rest, such as a target that was silent for a moment, are left to group_wait.
func (d *definition) mustPage() bool { return d.lingers || d.severity == report.SeverityCritical }

func mustPage(name string) bool {
	return slices.ContainsFunc(catalogue, func(d *definition) bool { return d.name == name && d.mustPage() })
}

// status is what an Alertmanager says of itself. When either part changes, its groups have begun anew.
type status struct {
	Started string `json:"uptime"`
	Config  struct {
		Text string `json:"original"`
	} `json:"config"`
}

// readStatus returns the zero status if it cannot be read, as behind a proxy that passes only alerts.
func (r *receiver) readStatus(ctx context.Context) (s status) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.Replace(r.endpoint, alertsPath, statusPath, 1), nil)
	if err != nil {
		return status{}
	}
	response, err := r.client.Do(request)
	if err != nil {
		return status{}
	}
	defer response.Body.Close()
	if json.NewDecoder(io.LimitReader(response.Body, maxStatus)).Decode(&s) != nil {
		return status{}
	}
	return s
}

// pause is the longest that the Alertmanager may leave an alert unseen, on any of its routes.
func (s status) pause() time.Duration {
	var config struct {
		Route route `yaml:"route"`
	}
	if yaml.Unmarshal([]byte(s.Config.Text), &config) != nil {
		return defaultGroupInterval
	}
	return min(config.Route.longestPause(defaultGroupWait, defaultGroupInterval), longestPause)
}

// route is a node of Alertmanager's routing tree. It inherits the pauses that it does not set.
type route struct {
	GroupWait     *prommodel.Duration `yaml:"group_wait"`
	GroupInterval *prommodel.Duration `yaml:"group_interval"`
	Routes        []route             `yaml:"routes"`
}

func (r route) longestPause(wait, interval time.Duration) time.Duration {
	wait = time.Duration(*cmp.Or(r.GroupWait, new(prommodel.Duration(wait))))
	interval = time.Duration(*cmp.Or(r.GroupInterval, new(prommodel.Duration(interval))))
	longest := max(wait, interval)
	for _, child := range r.Routes {
		longest = max(longest, child.longestPause(wait, interval))
	}
	return longest
}
