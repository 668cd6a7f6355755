package server

import (
	"context"
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/lab/corpustest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

const (
	hotRow  = "../judge/testdata/corpus/lock_contention/drill-1" + corpustest.Suffix
	busyDay = "../judge/testdata/corpus/overload/drill-1" + corpustest.Suffix
)

// judging is a dashboard that judges recordings in place of targets. It stores its evidence as it stops.
func judging(t *testing.T, dir string) (s *Server, stop func()) {
	s, err := New(config.Settings{Listen: "127.0.0.1:0", Data: dir}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	s.judge.Alerts = nil
	restored := s.restoreEvidence(t.Context())
	return s, func() {
		ended, end := context.WithCancel(t.Context())
		end()
		s.keepEvidence(ended, restored)
		_ = s.Run(ended) // It only closes what New opened.
	}
}

// play returns the advice after so many of a recording's snapshots.
func (s *Server) play(t *testing.T, path string, snapshots int) (advice report.Advice) {
	for snapshot := range corpustest.Play(t, path) {
		rep := s.judge.Report(snapshot)
		s.history.Record(t.Context(), rep)
		if len(rep.Advice) > 0 {
			advice = rep.Advice[0]
		}
		snapshots--
		if snapshots == 0 {
			break
		}
	}
	return advice
}

const whole = -1

func TestAdviceIsTheSameAfterARestart(t *testing.T) {
	dir := t.TempDir()
	first, stop := judging(t, dir)
	before := first.play(t, hotRow, whole)
	stop()
	second, stop := judging(t, dir)
	defer stop()
	if after := second.play(t, hotRow, 8); !strings.Contains(before.Paste, "A new gate") || after.Paste != before.Paste {
		t.Errorf("before:\n%s\nafter two calm seconds:\n%s", advise.Text(before), advise.Text(after))
	}
}

func TestAnIncidentsAdviceIsItsOwn(t *testing.T) {
	s, stop := judging(t, t.TempDir())
	defer stop()
	other, stopOther := judging(t, "")
	defer stopOther()
	other.play(t, busyDay, whole)
	for pool, load := range other.judge.NewEvidence() {
		s.judge.Restore(pool, load)
	}
	today := s.play(t, hotRow, whole)
	recording, err := s.history.Recording(t.Context(), s.history.Incidents()[0].ID)
	if err != nil {
		t.Fatal(err)
	}
	own := recording.Report.Advice[0]
	if !today.Setting(report.SettingMax).IsChange() || own.Setting(report.SettingMax).IsChange() || !own.Setting(report.SettingPermits).IsChange() {
		t.Errorf("with the busy day:\n%s\nthe hot row's own:\n%s", advise.Text(today), advise.Text(own))
	}
}
