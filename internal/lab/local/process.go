package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
)

const (
	pollInterval = 10 * time.Millisecond
	// startLimit allows for crash recovery on a saturated machine.
	startLimit = 2 * time.Minute
	// stopLimit is how long a signal may take to work before SIGKILL follows.
	stopLimit = 30 * time.Second
	// quotedLog is how many bytes from the end of its log a failure quotes.
	quotedLog = 2000
)

var errPortTaken = errors.New("its port is in use")

// process is one run of a program.
type process struct {
	pid     int
	logPath string
	done    chan struct{}
	err     error // how it ended; set before done closes
}

func (c *cleaner) spawn(argv []string) (*process, error) {
	logPath := c.dir.file("server.log")
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := c.command(argv)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{pid: cmd.Process.Pid, logPath: logPath, done: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		c.forget()
		close(p.done)
	}()
	return p, nil
}

// run runs a program to its end.
func (c *cleaner) run(ctx context.Context, argv ...string) error {
	p, err := c.spawn(argv)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return errors.Join(ctx.Err(), p.end(syscall.SIGKILL))
	case <-p.done:
		if p.err != nil {
			return p.failure(p.err)
		}
		return nil
	}
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// awaitLog waits until the process has logged text. A successful dial would
// prove less: the listener could be whoever won a race for the port.
func (p *process) awaitLog(ctx context.Context, text string) error {
	err := poll(ctx, func() (bool, error) {
		if !p.running() {
			return false, errors.New("it exited")
		}
		log, err := os.ReadFile(p.logPath)
		return bytes.Contains(log, []byte(text)), err
	})
	if err != nil {
		return p.failure(err)
	}
	return nil
}

func (p *process) failure(cause error) error {
	log, _ := os.ReadFile(p.logPath)
	if bytes.Contains(bytes.ToLower(log), []byte("address already in use")) {
		return errPortTaken
	}
	return fmt.Errorf("%w; its log ends:\n%s", cause, bytes.TrimSpace(log[max(0, len(log)-quotedLog):]))
}

// end signals the process's group and waits for the process to go. It fails
// if the signal was not enough. A nil process has ended.
func (p *process) end(signal syscall.Signal) error {
	if p == nil || !p.running() {
		return nil
	}
	_ = syscall.Kill(-p.pid, signal)
	_ = syscall.Kill(-p.pid, syscall.SIGCONT) // a drill may have frozen it
	select {
	case <-p.done:
		return nil
	case <-time.After(stopLimit):
		_ = syscall.Kill(-p.pid, syscall.SIGKILL)
		<-p.done
		return fmt.Errorf("the server of %s did not stop within %s, and was killed", p.logPath, stopLimit)
	}
}

// poll asks until done says yes or fails, for at most startLimit.
func poll(ctx context.Context, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if !pause.For(ctx, pollInterval) {
			return ctx.Err()
		}
	}
}
