package alerts

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// These tests are about timing, so they run on a fake clock and end at the HTTP
// transport. The endtoend package has the real Alertmanager.

// wire records what one Alertmanager was sent.
type wire struct {
	mu          sync.Mutex
	down, hangs bool
	attempts    int
	// config and started are its status. With no config, that cannot be read.
	config, started string
	posts           []post
}

type post struct {
	at time.Time
	postableAlert
}

func (p post) resolved() bool { return !p.EndsAt.After(p.at) }

func (w *wire) RoundTrip(r *http.Request) (*http.Response, error) {
	if w.hangs {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.attempts++
	if w.down {
		return nil, io.ErrUnexpectedEOF
	}
	if r.Method == http.MethodGet {
		return w.status()
	}
	var batch []postableAlert
	if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
		return nil, err
	}
	for _, a := range batch {
		w.posts = append(w.posts, post{time.Now(), a})
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func (w *wire) status() (*http.Response, error) {
	if w.config == "" {
		return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
	}
	body, err := json.Marshal(map[string]any{"uptime": w.started, "config": map[string]string{"original": w.config}})
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}, err
}

// prompt is the configuration of an Alertmanager that has told someone within 45 s.
const prompt = "route: {group_interval: 30s}"

func (w *wire) setDown(down bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.down = down
}

func (w *wire) seen() ([]post, int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.posts), w.attempts
}

func runSender(t *testing.T, wires ...*wire) *Sender {
	t.Helper()
	s, _ := resumeSender(t, State{}, wires...)
	return s
}

func resumeSender(t *testing.T, state State, wires ...*wire) (s *Sender, stop func()) {
	t.Helper()
	s, err := NewSender([]Alertmanager{{URL: "http://user:s3cret@a.invalid"}, {URL: "http://b.invalid"}}[:len(wires)], slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	for i, w := range wires {
		s.receivers[i].client.Transport = w
	}
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	s.Restore(state)
	go s.Run(ctx)
	return s, stop
}

// offer hands over the same alerts after every frame for a while, and returns the last offer.
func offer(s *Sender, d time.Duration, list ...report.Alert) []report.Alert {
	for range d / frame.FrameLength {
		s.Offer(list)
		time.Sleep(frame.FrameLength)
	}
	return list
}

func firing(cause report.Cause) report.Alert {
	return report.Alert{
		Name: "PoolExhausted", State: report.AlertFiring, Since: time.Now(),
		Labels: report.AlertLabels{Service: "shop", Pool: "orders"}, Annotations: report.AlertAnnotations{Cause: cause},
	}
}

func TestAnAlertIsSentAtOnceThenResentThenResolved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		am := wire{config: prompt}
		s, alert := runSender(t, &am), firing(diagnose.Leak)
		offer(s, 50*time.Second, alert)
		offer(s, 10*time.Minute)
		posts, _ := am.seen()
		if len(posts) != 5 || posts[0].at.Sub(alert.Since) > checkInterval || slices.IndexFunc(posts, post.resolved) != 4 {
			t.Errorf("posts = %+v, want four firing and one resolved", posts)
		}
	})
}

func TestTheFirstSendWaitsTwoSecondsForTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		am := wire{config: prompt}
		s, alert := runSender(t, &am), firing("")
		offer(s, 3*time.Second, alert)
		alert.Annotations.Cause = diagnose.Overload
		offer(s, time.Second, alert)
		posts, _ := am.seen()
		if len(posts) != 2 || posts[0].at.Sub(alert.Since) != 2*time.Second || posts[1].Annotations.Cause != diagnose.Overload {
			t.Errorf("posts = %+v, want one after 2 s, and one as soon as the cause is known", posts)
		}
	})
}

func TestAnEpisodeThatNobodyHeardOfIsSentAsFiringLater(t *testing.T) {
	// An Alertmanager that goes down within its group_wait has told nobody either.
	for _, upFor := range []time.Duration{0, 5 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			am := wire{config: prompt}
			s, alert := runSender(t, &am), firing(diagnose.Leak)
			offer(s, upFor, alert)
			am.setDown(true)
			delivery := offer(s, time.Minute, alert)[0].Deliveries[0]
			if delivery.Problem == "" || delivery.Alertmanager != "http://a.invalid" || strings.Contains(delivery.Problem, "s3cret") {
				t.Errorf("delivery = %+v", delivery)
			}
			offer(s, time.Minute)
			before, attempts := am.seen()
			if attempts > 40 {
				t.Errorf("%d attempts in two minutes is no backoff", attempts)
			}

			am.setDown(false)
			back := time.Now()
			offer(s, 5*time.Minute)
			posts, _ := am.seen()
			first, last := posts[len(before)], posts[len(posts)-1]
			if first.resolved() || !first.StartsAt.Equal(alert.Since) || first.at.Sub(back) > longestBackoff {
				t.Errorf("first = %+v, want it firing, soon, with its true start", first)
			}
			if !last.resolved() || last.at.Sub(first.at).Round(time.Second) != time.Minute {
				t.Errorf("last = %+v, want it resolved a minute later", last)
			}
		})
	}
}

func TestAnAlertmanagerThatHangsDelaysNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		well := wire{config: prompt}
		s, alert := runSender(t, &wire{hangs: true}, &well), firing(diagnose.Leak)
		deliveries := offer(s, time.Minute, alert)[0].Deliveries
		if took := time.Since(alert.Since); took != time.Minute || deliveries[0].Problem == "" || !deliveries[1].Delivered.IsKnown() {
			t.Errorf("a minute of offers took %s; deliveries = %+v", took, deliveries)
		}
		offer(s, 5*time.Minute)
		posts, _ := well.seen()
		if posts[0].at.Sub(alert.Since) > checkInterval || slices.IndexFunc(posts, post.resolved) != len(posts)-1 {
			t.Errorf("posts = %+v, want it at once, and never again once resolved", posts)
		}
	})
}

// firingFor is how long an Alertmanager had the alert as firing, from the first post on.
func firingFor(t *testing.T, posts []post) time.Duration {
	t.Helper()
	if slices.IndexFunc(posts, post.resolved) != len(posts)-1 || len(posts) < 2 {
		t.Fatalf("posts = %+v, want some firing and then one resolved", posts)
	}
	return posts[len(posts)-1].at.Sub(posts[0].at).Round(time.Second)
}

func TestABriefAlertFiresUntilAlertmanagerHasLookedAtItsGroup(t *testing.T) {
	for config, want := range map[string]time.Duration{
		"":                        5*time.Minute + 30*time.Second,
		"route: {receiver: team}": 5*time.Minute + 30*time.Second,
		prompt:                    45 * time.Second,
		"route: {group_wait: 2m, group_interval: 1m}":                                   2*time.Minute + 30*time.Second,
		"route: {group_interval: 30s, routes: [{routes: [{group_interval: 10m}]}, {}]}": 10*time.Minute + 30*time.Second,
		"route: {routes: [{group_interval: 1d}]}":                                       15*time.Minute + 30*time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			am := wire{config: config}
			s := runSender(t, &am)
			offer(s, 3*time.Second, firing(diagnose.Leak))
			offer(s, 20*time.Minute)
			if posts, _ := am.seen(); firingFor(t, posts) != want {
				t.Errorf("with %q it fired for %s, want %s", config, firingFor(t, posts), want)
			}
		})
	}
}

func TestATargetThatWasSilentForAMomentIsLeftToGroupWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var am wire
		s := runSender(t, &am)
		offer(s, 3*time.Second, report.Alert{Name: targetDown.name, State: report.AlertFiring, Since: time.Now()})
		offer(s, 10*time.Minute)
		if posts, _ := am.seen(); firingFor(t, posts) != 3*time.Second {
			t.Errorf("it fired for %s", firingFor(t, posts))
		}
	})
}

func TestAnAlertmanagerThatRestartedUnnoticedHoldsTheAlertAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		am := wire{config: prompt, started: "first"}
		s := runSender(t, &am)
		offer(s, 3*time.Second, firing(diagnose.Leak))
		offer(s, 37*time.Second)
		am.mu.Lock()
		am.started = "second"
		am.mu.Unlock()
		offer(s, 5*time.Minute)
		if posts, _ := am.seen(); firingFor(t, posts) != 45*time.Second+replayFor {
			t.Errorf("it fired for %s, want 45 s with the first and a minute with the second", firingFor(t, posts))
		}
	})
}

// restart returns the Sender of the next run, which has read the last one's state from JSON.
func restart(t *testing.T, s *Sender, am *wire) *Sender {
	t.Helper()
	var saved, read State
	s.Save(&saved)
	text, err := json.Marshal(saved)
	if err == nil {
		err = json.Unmarshal(text, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	next, _ := resumeSender(t, read, am)
	return next
}

func TestAnUndeliveredAlertOutlivesARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		am, alert := wire{config: prompt, down: true}, firing(diagnose.Leak)
		s, stop := resumeSender(t, State{}, &am)
		offer(s, 6*time.Second, alert)
		offer(s, 5*time.Minute)
		stop()
		time.Sleep(time.Hour)
		am.setDown(false)
		offer(restart(t, s, &am), 5*time.Minute)
		if posts, _ := am.seen(); firingFor(t, posts) != time.Minute || !posts[0].StartsAt.Equal(alert.Since) {
			t.Errorf("posts = %+v, want it firing for a minute, with its true start", posts)
		}
	})
}

func TestAfterARestartAnAlertThatHasPagedIsResolvedAndNotRepeated(t *testing.T) {
	// Alertmanager still holds it after a short absence, and has let it lapse after a long one.
	for away, renewals := range map[time.Duration]int{time.Minute: 1, time.Hour: 0} {
		synctest.Test(t, func(t *testing.T) {
			am, alert := wire{config: prompt}, firing(diagnose.Leak)
			s, stop := resumeSender(t, State{}, &am)
			offer(s, time.Minute, alert)
			stop()
			time.Sleep(away)
			before, _ := am.seen()
			s, alert.Restored = restart(t, s, &am), true
			offer(s, 5*time.Second, alert)
			offer(s, 5*time.Minute)
			posts, _ := am.seen()
			if since := posts[len(before):]; len(since) != renewals+1 || !since[renewals].resolved() {
				t.Errorf("after %s away: %+v, want %d firing and one resolved", away, since, renewals)
			}
		})
	}
}
