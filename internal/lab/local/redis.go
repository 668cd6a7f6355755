package local

import (
	"context"
	"maps"
	"strconv"
)

var redisProgram = program{names: []string{"redis-server", "valkey-server"}, apt: "redis-server", mac: "brew install redis"}

// RedisOptions configure StartRedis. The zero value works.
type RedisOptions struct {
	// Settings are further directives with one argument each, by name. The
	// append-only file is on, so data survives Stop and Kill; with
	// {"appendonly": "no"} the server comes back empty.
	Settings map[string]string
}

// Redis is a private Redis server.
type Redis struct{ *Server }

// StartRedis starts a server and waits until it takes commands.
func StartRedis(ctx context.Context, opts RedisOptions) (*Redis, error) {
	path, err := redisProgram.find()
	if err != nil {
		return nil, err
	}
	settings := map[string]string{"bind": loopback, "save": "", "appendonly": "yes", "appendfsync": "no"}
	maps.Copy(settings, opts.Settings)

	return launch[Redis](ctx, recipe{
		name: "redis",
		command: func(_ workdir, port int) ([]string, error) {
			argv := []string{path, "--port", strconv.Itoa(port)}
			for name, value := range settings {
				argv = append(argv, "--"+name, value)
			}
			return argv, nil
		},
		ready: "Ready to accept connections",
	})
}

// URL is the server's redis:// URL.
func (r *Redis) URL() string { return "redis://" + r.Addr() }
