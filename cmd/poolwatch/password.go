package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/poolwatch/poolwatch/internal/server/access"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

type passwordCommand struct {
	Listen string `help:"The dashboard's address, whose port tells its default data directory (default port 9470)." placeholder:"ADDR"`
	Data   string `help:"The dashboard's data directory, if it was given one." placeholder:"DIR"`
}

func (*passwordCommand) Help() string {
	return `A dashboard that listens off loopback with no users in --web-config makes a password. Any user name goes with it.

Example:

  poolwatch password --data /data`
}

func (c *passwordCommand) Run(out *output) error {
	data, err := config.DataDirectory(c.Data, cmp.Or(c.Listen, config.DefaultListen))
	if err != nil {
		return err
	}
	if data == "" {
		return errors.New("a dashboard with --data none makes no password")
	}
	password, err := access.ReadPassword(data)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no password; give the --data or the --listen of a dashboard that listens off loopback", data)
	}
	if err != nil {
		return err
	}
	return out.print(map[string]string{"password": password}, password+"\n")
}
