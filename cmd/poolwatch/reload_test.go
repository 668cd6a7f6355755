package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestSIGHUPTakesNewSettingsAndKeepsTheOldWhenTheNewAreWrong(t *testing.T) {
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "hikaricp_connections_active{pool=%q} 1\n", r.URL.Path[1:])
	}))
	defer pages.Close()
	file := filepath.Join(t.TempDir(), "poolwatch.yml")
	write := func(pool, interval string) {
		text := fmt.Sprintf("targets:\n  - url: %s/%s?token=hunter2\n    interval: %s\n", pages.URL, pool, interval)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("first", "1s")
	d := startDashboard(t, "serve", "--config", file)
	reload := func(pool, interval string) {
		write(pool, interval)
		if err := d.cmd.Process.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
	}
	d.await("/api/v1/pools", `"first"`)

	reload("second", "5")
	d.await("/", `old ones stay.*poolwatch.yml:3`)
	d.await("/api/v1/pools", `"first"`)

	reload("second", "1s")
	d.await("/api/v1/pools", `"second"`)
	if _, page := d.get("/"); strings.Contains(page, "old ones stay") {
		t.Error("the warning is still up")
	}
	if err := d.end(os.Interrupt); err != nil || strings.Contains(d.log.String(), "hunter2") {
		t.Errorf("%v\n%s", err, &d.log)
	}
}
