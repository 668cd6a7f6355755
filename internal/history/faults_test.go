package history

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
)

// writerDirectory makes the test binary a process that only writes history, to be killed.
const writerDirectory = "POOLWATCH_TEST_WRITER"

var endless = func() reporttest.Shop {
	shop := calm
	shop.Rush = between(0, time.Hour)
	return shop
}()

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDirectory); dir != "" {
		writeUntilKilled(dir)
	}
	os.Exit(m.Run())
}

// writeUntilKilled records second after second from the one on standard input, and prints each once it is written.
func writeUntilKilled(dir string) {
	var second int
	s, err := Open(Options{Dir: dir})
	if err == nil {
		_, err = fmt.Scan(&second)
	}
	for ; err == nil && second < 3600; second++ {
		now := time.Duration(second) * time.Second
		s.Record(context.Background(), endless.Report(between(now-4*time.Second, now)))
		_, err = fmt.Println(second)
	}
	log.Fatal(err)
}

func TestAKillAtAnyMomentLosesNoWrittenSecondAndNoOpenIncident(t *testing.T) {
	dir, random, written := t.TempDir(), rand.New(rand.NewPCG(1, 2)), 0
	for range 5 {
		writer := exec.CommandContext(t.Context(), os.Args[0])
		writer.Env, writer.Stdin, writer.Stderr = append(os.Environ(), writerDirectory+"="+dir), strings.NewReader(fmt.Sprintln(written+1)), os.Stderr
		progress := bufio.NewReader(must[io.ReadCloser](t)(writer.StdoutPipe()))
		if err := writer.Start(); err != nil {
			t.Fatal(err)
		}
		for range 10 + random.IntN(20) {
			must[int](t)(fmt.Fscanln(progress, &written))
		}
		if _, err := Open(Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "another dashboard is using") {
			t.Errorf("a second dashboard got %v", err)
		}
		_ = writer.Process.Kill()
		for err := error(nil); err == nil; {
			_, err = fmt.Fscanln(progress, &written)
		}
		_ = writer.Wait() // It was killed.

		s, r := open(t, Options{Dir: dir}), between(0, time.Duration(written)*time.Second)
		if frames := timeline(t, s, whole, r).Pool; len(frames) != written || s.Warning() != "" {
			t.Fatalf("%d of %d seconds are left. %s", len(frames), written, s.Warning())
		}
		if all := s.Incidents(); len(all) != 1 || all[0].Until.IsKnown() {
			t.Fatalf("want one open incident: %+v", all)
		}
		recording := must[*report.Recording](t)(s.Recording(t.Context(), s.Incidents()[0].ID))
		if frames := frame.Between(recording.Report.Pools[0].Instances[0].Frames, r.From, r.To); len(frames) != 4*written {
			t.Fatalf("the incident has %d of %d frames", len(frames), 4*written)
		}
		s.Close()
	}
}

func TestAFullDiskIsReportedAndCaughtUpWith(t *testing.T) {
	s := open(t, Options{Dir: t.TempDir()})
	watch(t, s, calm, between(0, 10*time.Second), 10*time.Second, 10*time.Second)
	// SQLite fails at this limit exactly as it does when the disk is full.
	limit := func(pages int) {
		must[sql.Result](t)(s.writer.ExecContext(t.Context(), fmt.Sprint("PRAGMA max_page_count = ", pages)))
	}
	limit(1)
	all := between(0, time.Minute)
	s.Record(t.Context(), calm.Report(all))
	if n := len(timeline(t, s, whole, all).Pool); n != 10 || !strings.Contains(s.Warning(), "is full") {
		t.Fatalf("%d frames, and the warning %q", n, s.Warning())
	}
	limit(1 << 20)
	s.Record(t.Context(), calm.Report(all))
	if n := len(timeline(t, s, whole, all).Pool); n != 60 || s.Warning() != "" {
		t.Errorf("with space again: %d frames, and the warning %q", n, s.Warning())
	}
}

// sampleDirectory returns a directory with a copy of the stored sample, changed by edit.
func sampleDirectory(t *testing.T, edit func([]byte)) (dir string, content []byte) {
	t.Helper()
	dir, content = t.TempDir(), must[[]byte](t)(os.ReadFile("testdata/history-1.db"))
	edit(content)
	if err := os.WriteFile(filepath.Join(dir, fileName), content, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir, content
}

func expectUntouched(t *testing.T, dir string, content []byte) {
	t.Helper()
	if !bytes.Equal(content, must[[]byte](t)(os.ReadFile(filepath.Join(dir, fileName)))) {
		t.Error("the file was changed")
	}
}

func TestADamagedFileIsReportedAndLeftAlone(t *testing.T) {
	const page = 4096
	for name, damage := range map[string]func([]byte){
		"header":     func(file []byte) { copy(file, "this is not a database") },
		"every page": func(file []byte) { clear(file[page:]) },
		"frames":     func(file []byte) { clear(file[3*page : 5*page]) },
	} {
		t.Run(name, func(t *testing.T) {
			dir, content := sampleDirectory(t, damage)
			s := open(t, Options{Dir: dir})
			for range 2 {
				s.Record(t.Context(), endless.Report(between(time.Minute, 62*time.Second)))
			}
			if warning := s.Warning(); !strings.Contains(warning, "is damaged") || !strings.Contains(warning, dir) {
				t.Errorf("the warning is %q", warning)
			}
			s.Close()
			expectUntouched(t, dir, content)
		})
	}
}

func TestAFileFromANewerVersionIsRefusedAndLeftAlone(t *testing.T) {
	const userVersionByte = 63
	dir, content := sampleDirectory(t, func(file []byte) { file[userVersionByte] = schemaVersion + 1 })
	if _, err := Open(Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "a newer poolwatch wrote it") {
		t.Errorf("got %v", err)
	}
	expectUntouched(t, dir, content)
}
