package main

import (
	"cmp"
	"fmt"

	"github.com/goccy/go-yaml"

	"github.com/poolwatch/poolwatch/alerts"
)

type rulesCommand struct {
	Config      string `help:"The dashboard's settings file, for its thresholds." placeholder:"FILE"`
	ExternalURL string `help:"Where people reach the dashboard, for the links in alerts (default http://127.0.0.1:9470)." placeholder:"URL"`
}

func (*rulesCommand) Help() string {
	return `Page from these rules or from serve --alertmanager, not from both.

Example:

  poolwatch rules --external-url https://poolwatch.example.com > poolwatch.rules.yml`
}

func (c *rulesCommand) Run(out *output) error {
	settings, err := readSettings(c.Config)
	if err != nil {
		return err
	}
	settings.ExternalURL = cmp.Or(c.ExternalURL, settings.ExternalURL)
	rules, err := alerts.Rules(settings.AlertOptions())
	if err == nil && out.json {
		rules, err = yaml.YAMLToJSON(rules)
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out.stdout, "%s", rules)
	return err
}
