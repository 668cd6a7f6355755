// Package statefile keeps a small value across restarts, as JSON with a version.
package statefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// File holds one T, a struct with a "version" field that its writer sets. The zero File keeps nothing.
type File[T any] struct {
	path    string
	version int
}

// In returns the named file of a directory, which reads versions up to the given one. With no directory it keeps nothing.
func In[T any](dir, name string, version int) File[T] {
	if dir == "" {
		return File[T]{}
	}
	return File[T]{filepath.Join(dir, name), version}
}

// Read returns the zero T if nothing has been written. A file that cannot be
// understood is renamed, so that the next Write does not destroy it.
func (f File[T]) Read() (value T, err error) {
	text, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err != nil {
		return value, err
	}
	if err := f.decode(text, &value); err != nil {
		aside := f.path + ".unread"
		return *new(T), errors.Join(fmt.Errorf("%s is set aside as %s: %w", f.path, filepath.Base(aside), err), os.Rename(f.path, aside))
	}
	return value, nil
}

func (f File[T]) decode(text []byte, into *T) error {
	var header struct{ Version int }
	if err := json.Unmarshal(text, &header); err != nil {
		return err
	}
	if header.Version > f.version {
		return errors.New("a newer poolwatch wrote it")
	}
	return json.Unmarshal(text, into)
}

// Write replaces the value. A crash leaves the old one or the new one.
func (f File[T]) Write(value T) error {
	if f.path == "" {
		return nil
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(f.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), f.path)
}
