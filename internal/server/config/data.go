package config

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// NoData is the name of the data directory that keeps nothing.
const NoData = "none"

// DataDirectory returns where a dashboard at an address keeps its files: the directory
// that was given, or else that port's own in the user's state directory. It is empty for NoData.
func DataDirectory(given, listen string) (string, error) {
	if strings.EqualFold(given, NoData) {
		return "", nil
	}
	if given != "" {
		return given, nil
	}
	_, port, err := net.SplitHostPort(listen)
	if err != nil {
		return "", errors.New("--listen must be a host and a port, such as 127.0.0.1:9470")
	}
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("there is no state directory to keep history in (%w); %s", err, dataChoices)
		}
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "poolwatch", port), nil
}

const dataChoices = "give --data a directory that can be written, or --data " + NoData + " to keep nothing"

// CreateDataDirectory is DataDirectory for the address that a listener got, and makes sure that it exists.
func CreateDataDirectory(given string, listener net.Listener) (string, error) {
	dir, err := DataDirectory(given, listener.Addr().String())
	if err != nil || dir == "" {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot use the data directory: %w; %s", err, dataChoices)
	}
	return dir, nil
}
