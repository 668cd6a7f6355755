package local

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

//go:embed cleaner.sh
var cleanerScript string

// announceThenRun makes a child tell the cleaner its own id before it becomes
// the program. It holds the pipe open until then, so there is no moment at
// which the parent can die and leave it unknown.
const announceThenRun = `echo $$ >&3 && exec "$@" 3>&-`

// cleaner is a shell that outlives this process just long enough to end a server
// and remove its files. Linux's parent-death signal would do only the first, and
// macOS has none.
type cleaner struct {
	dir   workdir
	shell *exec.Cmd
	pipe  *os.File
}

func startCleaner(dir workdir, crash syscall.Signal) (*cleaner, error) {
	input, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()

	shell := exec.Command("/bin/sh", "-c", cleanerScript, "poolwatch-cleaner", strings.TrimPrefix(unix.SignalName(crash), "SIG"), dir.path)
	shell.Stdin = input
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := shell.Start(); err != nil {
		pipe.Close()
		return nil, err
	}
	return &cleaner{dir: dir, shell: shell, pipe: pipe}, nil
}

// command prepares a process that the cleaner knows of; call forget once it has
// ended. It has its own session, so that Ctrl-C reaches only the parent, which
// may need the server while it shuts down.
func (c *cleaner) command(argv []string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", announceThenRun, "sh"}, argv...)...)
	cmd.Dir = c.dir.path
	// The user's PGPORT, PGDATA and the like are meant for other servers.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.dir.path, "LC_ALL=C"}
	cmd.ExtraFiles = []*os.File{c.pipe}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: c.dir.owner}
	return cmd
}

// forget keeps the cleaner from signalling a process id that has been reused.
func (c *cleaner) forget() { fmt.Fprintln(c.pipe) }

// close has the cleaner clean up now.
func (c *cleaner) close() error {
	c.pipe.Close()
	if err := c.shell.Wait(); err != nil {
		return fmt.Errorf("remove %s: %w", c.dir.path, err)
	}
	return nil
}
