//go:build long

package dbview

import (
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestMySQL(t *testing.T) {
	for _, release := range []local.MySQLRelease{local.MySQL84, local.MySQLNewest} {
		t.Run(string(release), func(t *testing.T) {
			// The host's zone is neither the sessions' nor UTC.
			t.Setenv("TZ", "EST5")
			testMySQLView(t, localtest.MySQL(t, local.MySQLOptions{Release: release, Settings: mysqlSettings}).Addr())
		})
	}
}

func TestMySQLWithoutPerformanceSchemaShowsAStatementOrSaysWhyNot(t *testing.T) {
	server := localtest.MySQL(t, local.MySQLOptions{Release: local.MySQLNewest, Settings: map[string]string{"performance_schema": "OFF"}})
	f := newMySQLFixture(t, server.Addr())
	m := start(t, f.as("watcher"))
	await(t, m, "a first look", func(v report.Database, s report.DatabaseSample) bool { return v.Problem == "" && s.Counts.Sum() > 0 })
	id := f.begin(t, "SELECT SLEEP(600), '😀card-1'", false)
	requireNoSecret(t, await(t, m, "the statement, or the reason", func(v report.Database, s report.DatabaseSample) bool {
		return sessionOf(s, id).Statement == "SELECT SLEEP(?), ?" || strings.Contains(v.Problem, "performance_schema=ON")
	}))
}
