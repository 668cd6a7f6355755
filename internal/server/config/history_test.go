package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/server/config"
)

func TestHistoryLimitsAreReadWithTheirUnits(t *testing.T) {
	settings, err := readSettings(t, "history: {max_age: 7d, max_size: 2 GB}")
	if want := (config.History{MaxAge: config.Age(7 * 24 * time.Hour), MaxSize: 2e9}); err != nil || settings.History != want {
		t.Errorf("got %+v, %v", settings.History, err)
	}
	for text, want := range map[string]string{"history: {max_age: 7}": "like 12h or 30d", "history: {max_size: 500}": "like 500MB"} {
		if _, err := readSettings(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
