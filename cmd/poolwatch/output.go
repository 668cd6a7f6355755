package main

import (
	"encoding/json"
	"io"
	"log/slog"
	"strconv"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// output is where a command speaks: results on stdout, progress and logs on stderr.
type output struct {
	stdout, stderr io.Writer
	log            *slog.Logger
	json           bool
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

// print is printResult for a text that is already written.
func (out *output) print(result any, text string) error {
	return printResult(out, result, func(w io.Writer, _ any) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func countOrDash[N int | int64](count frame.Maybe[N]) string {
	if n, known := count.Get(); known {
		return strconv.FormatInt(int64(n), 10)
	}
	return "-"
}
