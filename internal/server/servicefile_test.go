package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/poolwatch/poolwatch/internal/server/config"
)

func TestATargetsSettingsFileTellsAdviceWhatMetricsCannot(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for name, value := range map[string]int{"": 12, "_idle": 12, "_active": 0, "_pending": 0, "_max": 12, "_min": 12} {
			fmt.Fprintf(w, "hikaricp_connections%s{pool=\"orders\"} %d\n", name, value)
		}
	}))
	t.Cleanup(service.Close)
	file := writeIn(t, t.TempDir(), "application.yml", []byte(
		"spring.datasource.hikari.maximum-pool-size: 99\n---\nspring.config.activate.on-profile: prod\nspring.datasource.hikari.max-lifetime: 28800000\n"))
	e := expose(t, config.Settings{Targets: []config.Target{{URL: config.Secret(service.URL), ServiceFile: config.ServiceFile{SettingsFile: file, Profile: "prod"}}},
		Pools: []config.Pool{{Service: "shpo", Expectations: config.Expectations{Instances: 6}}}})
	e.awaitText(t, "/", "No pool matches shpo / *")
	e.awaitText(t, "/api/v1/check", "expect instances of shpo / *")
	e.awaitText(t, "/api/v1/advice", `{"name":"max_lifetime","current":28800,"recommended":1800`)
	e.awaitText(t, "/api/v1/check", `"effective":{"max":12,`)
	e.awaitText(t, "/api/v1/advice", `{"name":"keepalive","current":null`)
	e.awaitText(t, "/advice", "Its database is not watched")
}
