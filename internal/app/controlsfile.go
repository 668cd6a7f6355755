package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/poolwatch/poolwatch/internal/model"
)

const controlsVersion = 1

// controlsFile is where the controls in force outlast a restart. With no data directory it is empty.
type controlsFile string

type storedControls struct {
	Version int `json:"version"`
	model.ControlSet
}

func controlsFileIn(data string) controlsFile {
	if data == "" {
		return ""
	}
	return controlsFile(filepath.Join(data, "controls.json"))
}

func (f controlsFile) read() ([]model.Control, error) {
	text, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var stored storedControls
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err == nil && stored.Version > controlsVersion {
		err = errors.New("a newer poolwatch wrote it")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f, err)
	}
	return stored.Controls, nil
}

func (f controlsFile) write(controls []model.Control) error {
	if f == "" {
		return nil
	}
	text, err := json.Marshal(storedControls{controlsVersion, model.ControlSet{Controls: controls}})
	if err != nil {
		return err
	}
	if err := os.WriteFile(string(f)+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(string(f)+".new", string(f))
}
