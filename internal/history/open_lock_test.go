package history

import (
	"syscall"
	"testing"
)

func TestADirectoryIsFreeOnceUnlockedThoughAChildHasTheFile(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		lock, err := lockDirectory(dir)
		if err != nil {
			t.Fatal(err)
		}
		inherited, err := syscall.Dup(int(lock.Fd()))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = syscall.Close(inherited) })
		unlockDirectory(lock)
	}
}
