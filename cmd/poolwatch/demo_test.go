package main

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheDemoExhaustsItsPoolSaysWhatToSetAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	d := startDashboard(t, "demo")
	d.await("/api/v1/pools", `"pool":"orders","driver":"pgx","state":"exhausted"`)
	d.await("/api/v1/alerts", `"name":"PoolExhausted","state":"firing"`)
	for _, setting := range []string{"permits", "min_idle", "max_lifetime"} {
		d.await("/api/v1/advice", `"name":"`+setting+`","current":\w+,"recommended":\d`)
	}
	incident := d.await("/api/v1/incidents", `"id":"([^"]+)"`)[1]
	pages := []string{"/advice", "/incidents", "/incidents/{id}", "/pool?service=shop&pool=orders", "/pools", "/runbooks/alerts", "/runbooks/causes", "/sale", "/targets"}
	for _, route := range append(documented(t, "route "), pages...) {
		if status, _ := d.get(strings.Replace(strings.TrimPrefix(route, "route "), "{id}", incident, 1)); status != http.StatusOK {
			t.Errorf("%s answers %d", route, status)
		}
	}

	_, recorded := d.get("/api/v1/incidents/" + incident + "/file")
	file := filepath.Join(t.TempDir(), "incident.json")
	if err := os.WriteFile(file, []byte(recorded), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{d.url, file} {
		if out, err := exec.Command("poolwatch", "advise", source, "--format", "pgx").CombinedOutput(); err != nil || !strings.Contains(string(out), "30 * time.Minute") {
			t.Errorf("advise %s: %v\n%s", source, err, out)
		}
	}

	postgres := d.await("/metrics", `poolwatch_database_\w+{database="(127[^/"]+)`)[1]
	if err := d.end(os.Interrupt); err != nil {
		t.Errorf("after Ctrl-C: %v\n%s", err, &d.log)
	}
	if conn, err := net.Dial("tcp", postgres); err == nil {
		conn.Close()
		t.Error("its PostgreSQL still answers")
	}
}
