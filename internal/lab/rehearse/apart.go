package rehearse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

// A drill that pauses its application runs that in a second process of this program, or the dashboard would stand still too.

// applicationVariable has the applicationPlan of such a process.
const applicationVariable = "REHEARSE_AS_APPLICATION"

// runningSlice is how long a paused application runs between two pauses.
const runningSlice = 60 * time.Millisecond

type applicationPlan struct {
	Drill          string
	Variation      Variation
	Trouble        time.Duration
	NoView, Pooled bool
	Sources        Sources
}

type applicationResult struct{ Served, Failed int64 }

// ExitIfApplication runs a drill's application and exits, if that is what this process was started for. A program that runs drills calls it first.
func ExitIfApplication() { exitIfApplication(Drills()) }

func exitIfApplication(drills []Drill) {
	text := os.Getenv(applicationVariable)
	if text == "" {
		return
	}
	if err := runApplication(text, drills); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(0)
}

// runApplication tells its parent what to watch and, once its standard input closes, how the callers fared.
func runApplication(text string, drills []Drill) error {
	var plan applicationPlan
	err := json.Unmarshal([]byte(text), &plan)
	i := slices.IndexFunc(drills, func(d Drill) bool { return d.Name == plan.Drill })
	if err != nil || i < 0 {
		return errors.Join(fmt.Errorf("%s names no drill; unset it", applicationVariable), err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // It ends when the parent does, in whatever way.
		stop()
	}()
	run := Run{
		Drill: drills[i], Variation: plan.Variation, Trouble: 2 * plan.Trouble, NoView: plan.NoView, Pooled: plan.Pooled,
		Pool: plan.Sources.Pool, Dashboard: announcer{}, isApplication: true,
	}
	outcome, err := run.Execute(ctx)
	if err != nil && ctx.Err() == nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(applicationResult{outcome.Served, outcome.Failed})
}

// announcer is the application's dashboard.
type announcer struct{}

func (announcer) Latest() (*report.Report, <-chan struct{}) { return nil, nil }

func (announcer) Watch(sources Sources) error {
	if len(sources.Targets) == 0 {
		return nil
	}
	return json.NewEncoder(os.Stdout).Encode(sources)
}

// executeApart starts the application, and pauses it during the trouble.
func (r Run) executeApart(ctx context.Context, w workload) (outcome Outcome, err error) {
	program, err := os.Executable()
	if err != nil {
		return outcome, err
	}
	plan, _ := json.Marshal(applicationPlan{r.Drill.Name, r.Variation, r.Trouble, r.NoView, r.Pooled, Sources{Pool: r.Pool}}) // It has only plain values.
	application := exec.Command(program)
	application.Env, application.Stderr = append(os.Environ(), applicationVariable+"="+string(plan)), os.Stderr
	// If this process dies while that one is stopped, the system ends a group of its own for it.
	application.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, inErr := application.StdinPipe()
	stdout, outErr := application.StdoutPipe()
	if err := errors.Join(inErr, outErr, application.Start()); err != nil {
		return outcome, err
	}
	answers := json.NewDecoder(stdout)
	defer func() {
		var result applicationResult
		err = errors.Join(err, stdin.Close(), answers.Decode(&result), application.Wait())
		outcome.Served, outcome.Failed = result.Served, result.Failed
	}()
	var sources Sources
	if err := answers.Decode(&sources); err != nil {
		return outcome, fmt.Errorf("the drill's application did not start: %w", err)
	}

	var env environment
	defer env.close()
	w.inject = func(_ context.Context, env *environment) error {
		began := time.Now()
		stopped := func() time.Duration { return w.paused(time.Since(began)) }
		env.background(func(ctx context.Context) { throttle(ctx, stopped, runningSlice, application.Process.Pid) })
		return nil
	}
	return r.watch(ctx, sources, &env, w)
}
