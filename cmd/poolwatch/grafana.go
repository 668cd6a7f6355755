package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/poolwatch/poolwatch/grafana"
)

type grafanaCommand struct {
	Out string `help:"Directory to write to. Files of the same names are replaced." placeholder:"DIR" required:""`
}

func (*grafanaCommand) Help() string {
	return `Writes the Pools, Sale and Fleet dashboards, and a provisioning file that loads them.

Example:

  poolwatch grafana --out dashboards`
}

type writtenFiles struct {
	Files []string `json:"files"`
}

func (c *grafanaCommand) Run(out *output) error {
	paths, err := grafana.Write(c.Out)
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return printResult(out, writtenFiles{paths}, func(w io.Writer, written writtenFiles) error {
		_, err := fmt.Fprintln(w, strings.Join(written.Files, "\n"))
		return err
	})
}
