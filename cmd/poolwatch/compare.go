package main

import (
	"errors"
	"fmt"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/judge/compare"
	"github.com/poolwatch/poolwatch/internal/report"
)

type compareCommand struct {
	Before string `arg:"" help:"An incident or recording file."`
	After  string `arg:"" help:"The one to compare it with."`
}

func (*compareCommand) Help() string {
	return `Files of different length are compared by rates. It exits 0 whichever is better.

Examples:

  poolwatch compare last-sale.json load-test.json
  poolwatch compare --json before.json after.json`
}

func (c *compareCommand) Run(out *output) error {
	before, err := readCompared("BEFORE", c.Before)
	if err != nil {
		return err
	}
	after, err := readCompared("AFTER", c.After)
	if err != nil {
		return err
	}
	return printResult(out, compare.Recordings(*before, *after), compare.Text)
}

func readCompared(argument, path string) (*report.Recording, error) {
	if address.IsURL(path) {
		return nil, errors.New(argument + " is a URL; download the file from the dashboard's Incidents page, and give its path")
	}
	recording, err := history.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", argument, address.WithoutPath(err))
	}
	return recording, nil
}
