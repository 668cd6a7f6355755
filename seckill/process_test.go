package seckill_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

var programDir string

func TestMain(m *testing.M) {
	programDir = must(os.MkdirTemp("", "seckill-test"))
	defer os.RemoveAll(programDir)
	m.Run()
}

// program builds poolwatch once, for the tests that need real processes.
var program = sync.OnceValue(func() string {
	path := filepath.Join(programDir, "poolwatch")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, "../cmd/poolwatch").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build poolwatch: %v\n%s", err, out))
	}
	return path
})

// process is `poolwatch seckill serve`. Its address changes when it starts again.
type process struct {
	instance
	rig     *rig
	flags   []string
	cmd     *exec.Cmd
	log     *sharedBuffer
	address atomic.Pointer[string]
}

func (r *rig) spawn(flags ...string) *process {
	r.Helper()
	p := &process{rig: r, flags: flags}
	p.url = func() string { return *p.address.Load() }
	p.stop = func() { r.Helper(); p.signal(syscall.SIGTERM); r.ok(p.cmd.Wait()) }
	r.Cleanup(func() {
		p.kill()
		if r.Failed() {
			r.Logf("an instance's log:\n%s", p.log)
		}
	})
	p.start()
	return p
}

func (p *process) start() {
	p.rig.Helper()
	defer p.rig.needBroker()()
	p.cmd = p.rig.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, p.flags...)...)
	p.log = new(sharedBuffer)
	p.cmd.Stderr = p.log
	p.rig.ok(p.cmd.Start())
	p.address.Store(new(p.logged("url")))
}

// logged waits for the address that the process logs under key.
func (p *process) logged(key string) string {
	p.rig.Helper()
	pattern := regexp.MustCompile(key + `=(http://\S+)\s`)
	return localtest.Await(p.rig, "the instance to listen", func() (string, error) {
		if match := pattern.FindStringSubmatch(p.log.String()); match != nil {
			return match[1], nil
		}
		return "", fmt.Errorf("its log is %q", p.log)
	})
}

func (p *process) awaitLog(phrase string) {
	p.rig.Helper()
	localtest.Eventually(p.rig, "the log to say "+phrase, func() bool { return strings.Contains(p.log.String(), phrase) })
}

func (p *process) signal(s syscall.Signal) { p.rig.ok(p.cmd.Process.Signal(s)) }

// freeze returns once every thread has stopped, which is some time after the signal.
func (p *process) freeze() {
	p.signal(syscall.SIGSTOP)
	_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
	p.rig.ok(err)
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	_ = p.cmd.Wait()
}

// command is a seckill subcommand that finds the rig's servers and product in its environment.
func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(program(), append([]string{"seckill"}, args...)...)
	cmd.Env = []string{"POOLWATCH_DATABASE=" + r.dsn, "POOLWATCH_REDIS=" + r.redisURL, "POOLWATCH_BROKER=" + r.brokerURL, "POOLWATCH_PRODUCT=" + product}
	return cmd
}

type sharedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
