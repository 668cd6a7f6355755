package local

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// workdir is a server's directory, and the account that the server runs as.
type workdir struct {
	path      string
	temporary bool
	owner     *syscall.Credential // nil for this process's own account
}

// newWorkdir prepares dir, or a temporary directory if dir is empty. With
// refusesRoot, root hands it to the account "nobody".
func newWorkdir(name, dir string, refusesRoot bool) (workdir, error) {
	w := workdir{temporary: dir == ""}
	var err error
	if refusesRoot && os.Geteuid() == 0 {
		if w.owner, err = nobody(); err != nil {
			return w, err
		}
	}
	if w.temporary {
		w.path, err = os.MkdirTemp(w.tempRoot(), "poolwatch-"+name+"-")
	} else if w.path, err = filepath.Abs(dir); err == nil {
		err = w.makeLasting()
	}
	if err != nil {
		return w, err
	}
	return w, w.handOver(w.path)
}

func (w workdir) tempRoot() string {
	if w.owner != nil && closedAncestor(os.TempDir()) != "" {
		return "/tmp"
	}
	return os.TempDir()
}

func (w workdir) makeLasting() error {
	parent := filepath.Dir(w.path)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	if closed := closedAncestor(parent); w.owner != nil && closed != "" {
		return fmt.Errorf("the server will not run as root, and no other user can enter %s to reach %s; "+
			"choose a directory under /var/tmp, or none", closed, w.path)
	}
	return os.MkdirAll(w.path, 0o700)
}

func (w workdir) file(name string) string { return filepath.Join(w.path, name) }

func (w workdir) write(name, text string) error {
	if err := os.WriteFile(w.file(name), []byte(text), 0o600); err != nil {
		return err
	}
	return w.handOver(w.file(name))
}

func (w workdir) handOver(path string) error {
	if w.owner == nil {
		return nil
	}
	return os.Lchown(path, int(w.owner.Uid), int(w.owner.Gid))
}

// closedAncestor returns a directory on the way to dir that other users cannot
// enter, or "" if there is none.
func closedAncestor(dir string) string {
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return dir
		}
	}
	return ""
}

func nobody() (*syscall.Credential, error) {
	account, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("the server will not run as root; run as an ordinary user: %w", err)
	}
	// macOS numbers the account -2, which wraps to the right unsigned value.
	uid, _ := strconv.ParseInt(account.Uid, 10, 64)
	gid, _ := strconv.ParseInt(account.Gid, 10, 64)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
}
