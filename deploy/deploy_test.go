// Package deploy has only tests: that the settings inside the manifests are ones that their programs accept.
package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/poolwatch/poolwatch/internal/app"
)

func TestTheDashboardAcceptsItsSettings(t *testing.T) {
	manifests, err := os.ReadFile("kubernetes.yml")
	if err != nil {
		t.Fatal(err)
	}
	var secret struct {
		Files map[string]string `yaml:"stringData"`
	}
	if err := yaml.Unmarshal(manifests, &secret); err != nil {
		t.Fatal(err)
	}
	mounted := filepath.Join(t.TempDir(), "poolwatch.yml")
	if err := os.WriteFile(mounted, []byte(secret.Files["poolwatch.yml"]), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"compose/poolwatch.yml", mounted} {
		if settings, err := app.ReadSettings(path); err != nil || len(settings.Targets) == 0 {
			t.Errorf("%s: %d targets, error %v", path, len(settings.Targets), err)
		}
	}
}

func TestPrometheusAcceptsItsSettings(t *testing.T) {
	if out, err := exec.CommandContext(t.Context(), "promtool", "check", "config", "compose/prometheus.yml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
