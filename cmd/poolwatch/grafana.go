package main

import (
	"fmt"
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

func (c *grafanaCommand) Run(out *output) error {
	paths, err := grafana.Write(c.Out)
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return out.print(map[string][]string{"files": paths}, strings.Join(paths, "\n")+"\n")
}
