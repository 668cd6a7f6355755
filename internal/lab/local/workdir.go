package local

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// workdir is a server's temporary directory, and the account that the server runs as.
type workdir struct {
	path  string
	owner *syscall.Credential // nil for this process's own account
}

// newWorkdir makes one. With refusesRoot, root hands it to the account "nobody".
func newWorkdir(name string, refusesRoot bool) (w workdir, err error) {
	parent := os.TempDir()
	if refusesRoot && os.Geteuid() == 0 {
		w.owner, err = nobody()
		if err != nil {
			return w, err
		}
		if !openToOthers(parent) {
			parent = "/tmp"
		}
	}
	w.path, err = os.MkdirTemp(parent, "poolwatch-"+name+"-")
	if err != nil {
		return w, err
	}
	return w, w.handOver(w.path)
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

// openToOthers reports whether other users can enter every directory on the way to dir.
func openToOthers(dir string) bool {
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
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
