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

//go:embed janitor.sh
var janitorScript string

// announceThenRun makes a child tell the janitor its own id before it becomes
// the program. It holds the pipe open until then, so there is no moment at
// which the parent can die and leave it unknown.
const announceThenRun = `echo $$ >&3 && exec "$@" 3>&-`

// janitor is a shell that outlives this process just long enough to end a server
// and remove its files. Linux's parent-death signal would do only the first, and
// macOS has none.
type janitor struct {
	dir   workdir
	shell *exec.Cmd
	pipe  *os.File
}

func startJanitor(dir workdir, crash syscall.Signal) (*janitor, error) {
	input, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()

	shell := exec.Command("/bin/sh", "-c", janitorScript, "poolwatch-janitor", strings.TrimPrefix(unix.SignalName(crash), "SIG"))
	if dir.temporary {
		shell.Args = append(shell.Args, dir.path)
	}
	shell.Stdin = input
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := shell.Start(); err != nil {
		pipe.Close()
		return nil, err
	}
	return &janitor{dir: dir, shell: shell, pipe: pipe}, nil
}

// command prepares a process in the janitor's care; call forget once it has
// ended. It has its own session, so that Ctrl-C reaches only the parent, which
// may need the server while it shuts down.
func (j *janitor) command(argv []string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", announceThenRun, "sh"}, argv...)...)
	cmd.Dir = j.dir.path
	// The user's PGPORT, PGDATA and the like are meant for other servers.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + j.dir.path, "LC_ALL=C"}
	cmd.ExtraFiles = []*os.File{j.pipe}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: j.dir.owner}
	return cmd
}

// forget keeps the janitor from signalling a process id that has been reused.
func (j *janitor) forget() { fmt.Fprintln(j.pipe) }

// dismiss has the janitor clean up now.
func (j *janitor) dismiss() error {
	j.pipe.Close()
	if err := j.shell.Wait(); err != nil {
		return fmt.Errorf("remove %s: %w", j.dir.path, err)
	}
	return nil
}
