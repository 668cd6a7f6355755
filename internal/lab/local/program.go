package local

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// program says where an installed program may be, and how to get it.
type program struct {
	names []string // its file names, which differ between distributions
	dirs  []string // globs of places off PATH where packages put it
	apt   string   // the Debian package
	mac   string   // the command that installs it on macOS
}

// usualDirs are often missing from an ordinary user's PATH.
var usualDirs = []string{"/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/opt/homebrew/bin", "/opt/homebrew/sbin"}

func (p program) find() (string, error) {
	for _, name := range p.names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
		for _, dir := range slices.Concat(p.dirs, usualDirs) {
			// Glob sorts, so the last match is the newest version.
			if paths, _ := filepath.Glob(filepath.Join(dir, name)); len(paths) > 0 {
				return paths[len(paths)-1], nil
			}
		}
	}
	install := "sudo apt-get install " + p.apt
	if runtime.GOOS == "darwin" {
		install = p.mac
	}
	return "", fmt.Errorf("%s is not installed; run: %s", p.names[0], install)
}

// findWith also finds a companion program, in the same installation so that
// their versions agree.
func (p program) findWith(companion string) (path, companionPath string, err error) {
	path, err = p.find()
	if err != nil {
		return "", "", err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		if beside, err := exec.LookPath(filepath.Join(filepath.Dir(target), companion)); err == nil {
			return path, beside, nil
		}
	}
	p.names = []string{companion}
	companionPath, err = p.find()
	return path, companionPath, err
}
