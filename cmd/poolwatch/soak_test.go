//go:build long

package main

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/poolwatch/poolwatch/internal/lab/rehearse"
)

const (
	// historyLimit is the least allowed. It is reached after some 23 minutes, so history is judged apart.
	historyLimit = 16_000_000
	// In roundsPastLimit, history that was not cut back would overshoot by twice mostOvershoot.
	roundsPastLimit, mostOvershoot = 6, 2_000_000
)

// soak is a demo that a visitor keeps busy.
type soak struct {
	*dashboard
	drills int
	// calmMiB is the least resident memory of the latest round: its sales take four times that.
	calmMiB float64
}

// runDrill starts a run from the Drills page, and waits for its end.
func (s *soak) runDrill(name string, meanwhile func()) {
	answer, err := http.PostForm(s.url+"/drills/start", url.Values{"name": {name}})
	if err != nil {
		s.tb.Fatal(err)
	}
	answer.Body.Close()
	time.Sleep(time.Second)
	meanwhile()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(time.Second) {
		s.calmMiB = min(s.calmMiB, s.usage().mib)
		if _, page := s.get("/drills"); strings.Contains(page, "finished") {
			return
		} else if time.Now().After(deadline) {
			s.tb.Fatalf("%s does not end", name)
		}
	}
}

// killSessions ends every connection of the shop's, in the middle of a sale.
func (s *soak) killSessions() {
	database := s.await("/metrics", `poolwatch_database_\w+{database="(127[^"]+)"`)[1]
	conn, err := pgx.Connect(s.tb.Context(), "postgres://postgres@"+database)
	if err != nil {
		s.tb.Fatal(err)
	}
	defer conn.Close(context.Background())
	if _, err := conn.Exec(s.tb.Context(), "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE '%seckill%' AND pid <> pg_backend_pid()"); err != nil {
		s.tb.Fatal(err)
	}
}

func (s *soak) round() {
	s.calmMiB = math.Inf(1)
	s.runDrill("sale_ungated", s.killSessions)
	s.runDrill("sale_gated", func() {})
	s.runDrill("sale_queued", func() {})
	drills := rehearse.Drills()
	s.drills++
	s.runDrill(drills[s.drills%len(drills)].Name, func() {})
}

func (s *soak) requireBalanced() {
	log := s.log.String()
	if sales := strings.Count(log, `msg="sold out"`); sales == 0 || strings.Count(log, "balanced=true") != sales || strings.Contains(log, "a run failed") {
		s.tb.Errorf("not every sale ended with balanced books:\n%s", log)
	}
}

func mibIn(dir string) (mib float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // A server may remove a file meanwhile.
		}
		if info, err := entry.Info(); err == nil {
			mib += float64(info.Size()) / (1 << 20)
		}
		return nil
	})
	return mib
}

// The demo is killed and restarted twice, and then runs on.
func TestHalfAnHourOfTheDemoLevelsOffWithBalancedBooks(t *testing.T) {
	end, data := time.Now().Add(30*time.Minute), t.TempDir()
	// The servers' user must be able to enter it.
	servers, err := os.MkdirTemp("", "soak")
	if err != nil || os.Chmod(servers, 0o755) != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(servers)
	t.Setenv("TMPDIR", servers)

	s := &soak{}
	start := func() {
		s.dashboard = startDashboard(t, "demo", "--data", data, "--history-max-size", fmt.Sprint(historyLimit))
		s.await("/api/v1/pools", `"pool":"orders"`)
	}
	for range 2 {
		start()
		s.round()
		_ = s.end(os.Kill)
		s.requireBalanced()
	}
	start()
	s.await("/api/v1/incidents", `"cause":"lock_contention"`)
	var memory, goroutines, descriptors, disk []float64
	var pastLimit []int64
	for time.Now().Before(end) || len(pastLimit) <= roundsPastLimit {
		if time.Since(end) > 10*time.Minute {
			t.Fatal("history does not reach its limit")
		}
		s.round()
		u := s.usage()
		memory, goroutines, descriptors = append(memory, s.calmMiB), append(goroutines, u.goroutines), append(descriptors, u.files)
		disk = append(disk, mibIn(servers))
		if file, err := os.Stat(filepath.Join(data, "history.db")); err != nil {
			t.Fatal(err)
		} else if file.Size() >= historyLimit {
			pastLimit = append(pastLimit, file.Size())
		}
		t.Logf("history and its log: %.1f MiB", mibIn(data))
	}
	if err := s.end(os.Interrupt); err != nil {
		t.Error(err)
	}
	s.requireBalanced()
	// Resident memory swings with the drill that ran last.
	requireLevel(t, "MiB of memory", memory, 0.10)
	requireLevel(t, "goroutines", goroutines, 0.03)
	requireLevel(t, "descriptors", descriptors, 0.03)
	requireLevel(t, "MiB in the servers' files", disk, 0.03)
	t.Log("bytes of history since it reached its limit:", pastLimit)
	if slices.Max(pastLimit) > historyLimit+mostOvershoot {
		t.Error("history goes on growing")
	}
}

// requireLevel fails if the last third's median is above the middle third's by more than a share of it.
func requireLevel(t *testing.T, name string, values []float64, share float64) {
	t.Helper()
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	third := len(values) / 3
	middle, last := median(values[len(values)-2*third:len(values)-third]), median(values[len(values)-third:])
	t.Logf("%s: %.0f, then %.0f, of %.0f", name, middle, last, values)
	if last > (1+share)*middle {
		t.Errorf("%s: still growing", name)
	}
}
