package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestHistoryIsKeptByDefaultForEachPort(t *testing.T) {
	exhausted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for name, n := range map[string]int{"": 10, "_idle": 0, "_active": 10, "_max": 10, "_pending": 300} {
			fmt.Fprintf(w, "hikaricp_connections%s{pool=\"orders\"} %d\n", name, n)
		}
	}))
	defer exhausted.Close()
	state := t.TempDir()
	first := startDashboardAt(t, "127.0.0.1:0", state, "serve", "--target", exhausted.URL+"/metrics")
	id := first.await("/api/v1/incidents", `"id":"([^"]+)"`)[1]
	first.await("/api/v1/alerts", `"PoolExhausted","state":"firing"`)
	first.await("/api/v1/incidents", `300 callers stand in the queue.*"harmed":null`)
	if err := first.end(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	address, _ := url.Parse(first.url)
	if dir := filepath.Join(state, "poolwatch", address.Port()); !strings.Contains(first.log.String(), dir) {
		t.Errorf("the log does not name %s:\n%s", dir, &first.log)
	}

	again := startDashboardAt(t, address.Host, state, "serve")
	again.await("/api/v1/incidents", id)
	again.await("/api/v1/alerts", `"PoolExhausted"`)
	if _, incidents := startDashboardAt(t, "127.0.0.1:0", state, "serve").get("/api/v1/incidents"); strings.Contains(incidents, id) {
		t.Error("another port has the same history")
	}
}

func TestDataNoneKeepsNothing(t *testing.T) {
	state := t.TempDir()
	t.Chdir(state)
	d := startDashboardAt(t, "127.0.0.1:0", state, "serve", "--data", "none")
	d.await("/-/ready", "ready")
	err := d.end(os.Interrupt)
	if files, _ := os.ReadDir(state); err != nil || len(files) > 0 {
		t.Errorf("it left %v; %v", files, err)
	}
}

func TestOffLoopbackAPasswordIsMadeKeptAndNeverLogged(t *testing.T) {
	state := t.TempDir()
	for _, command := range [][]string{{"serve"}, {"replay", "../../internal/history/testdata/incident-1.json"}} {
		d := startDashboardAt(t, "0.0.0.0:0", state, command...)
		address, _ := url.Parse(d.url)
		printing := exec.Command("poolwatch", "password", "--listen", ":"+address.Port())
		printing.Env = d.cmd.Env
		printed, err := printing.Output()
		if err != nil {
			t.Fatal(err)
		}
		password := strings.TrimSpace(string(printed))
		for user, want := range map[string]int{"": 401, "ann:guess@": 401, "ann:" + password + "@": 200} {
			d.url = "http://" + user + "127.0.0.1:" + address.Port()
			if status, _ := d.get("/api/v1/pools"); status != want {
				t.Errorf("%s: %q got %d, want %d", command[0], user, status, want)
			}
		}
		err = d.end(os.Interrupt)
		if log := d.log.String(); err != nil || strings.Contains(log, password) || !strings.Contains(log, filepath.Join(state, "poolwatch", address.Port(), "password")) {
			t.Errorf("%v; the log must name the file, and not the password:\n%s", err, log)
		}
	}
}
