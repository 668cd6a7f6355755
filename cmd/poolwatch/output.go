package main

import (
	"encoding/json"
	"io"
	"log/slog"
)

// output is where a command speaks: results on stdout, progress and logs on stderr.
type output struct {
	stdout, stderr io.Writer
	log            *slog.Logger
	json           bool
}

func newOutput(stdout, stderr io.Writer, asJSON bool) *output {
	return &output{stdout: stdout, stderr: stderr, log: slog.New(slog.NewTextHandler(stderr, nil)), json: asJSON}
}

// printResult prints result as JSON with --json, and otherwise as text writes it.
func printResult[T any](out *output, result T, text func(io.Writer, T) error) error {
	if !out.json {
		return text(out.stdout, result)
	}
	encoder := json.NewEncoder(out.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
