// Package queue keeps a fast copy of the sale in Redis: the stock, who holds a
// unit, the stream of reservations that wait to be written, and the dead letters.
package queue

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// keyFormat names a product's keys for one epoch. The braces keep them in one
// Cluster slot, and "v1" changes with any change that an older instance would misread.
const keyFormat = "seckill:v1:{%s}:%d:"

// callTimeout is far above any script's running time; past it Redis counts as down.
const callTimeout = 3 * time.Second

// ErrStale means that the keys are missing or may be behind, and must be rebuilt.
var ErrStale = errors.New("the sale's keys in Redis are missing or stale")

//go:embed lua
var sources embed.FS

var preambles = map[string][]string{
	"unguarded": {"lua/prelude.lua"},
	"directory": {"lua/prelude.lua", "lua/directory.lua"},
	"guarded":   {"lua/prelude.lua", "lua/guarded.lua"},
	"brokered":  {"lua/prelude.lua", "lua/guarded.lua", "lua/brokered.lua"},
}

// scripts has each lua/KIND/NAME.lua as "KIND/NAME", after what preambles has for its kind.
var scripts = func() map[string]*redis.Script {
	all := map[string]*redis.Script{}
	files, _ := fs.Glob(sources, "lua/*/*.lua")
	for _, file := range files {
		var text []byte
		for _, part := range append(preambles[path.Base(path.Dir(file))], file) {
			source, _ := sources.ReadFile(part)
			text = append(text, source...)
		}
		all[strings.TrimSuffix(strings.TrimPrefix(file, "lua/"), ".lua")] = redis.NewScript(string(text))
	}
	return all
}()

// Keys is one product's keys for one epoch.
type Keys struct {
	client                      redis.UniversalClient
	state, holders, queue, dead string
	all                         []string
}

// NewKeys names the keys, and touches none.
func NewKeys(client redis.UniversalClient, product string, epoch int64) *Keys {
	prefix := fmt.Sprintf(keyFormat, url.QueryEscape(product), epoch)
	k := &Keys{client: client, state: prefix + "state", holders: prefix + "holders", queue: prefix + "queue", dead: prefix + "dead"}
	k.all = []string{k.state, k.holders, k.queue, k.dead}
	return k
}

func (k *Keys) run(ctx context.Context, script string, args ...any) *redis.Cmd {
	return runScript(ctx, k.client, script, k.all, args...)
}

func runScript(ctx context.Context, client redis.UniversalClient, script string, keys []string, args ...any) *redis.Cmd {
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	cmd := scripts[script].Run(call, client, keys, args...)
	if redis.HasErrorPrefix(cmd.Err(), "STALE") {
		cmd.SetErr(ErrStale)
	} else if cluster, ok := client.(*redis.ClusterClient); ok && cmd.Err() != nil {
		// A dead primary sends no redirection, so the client would keep asking it.
		cluster.ReloadState(ctx)
	}
	return cmd
}

// eachPage visits a stream's entries after an id, or all if that is empty, and
// returns the id at which it stopped.
func (k *Keys) eachPage(ctx context.Context, stream, after string, size int, visit func([]redis.XMessage) error) (string, error) {
	for {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		page, err := k.client.XRangeN(call, stream, "("+cmp.Or(after, "0-0"), "+", int64(size)).Result()
		cancel()
		if err != nil || len(page) == 0 {
			return after, err
		}
		after = page[len(page)-1].ID
		if err := visit(page); err != nil || len(page) < size {
			return after, err
		}
	}
}

func value(message redis.XMessage, field string) string {
	text, _ := message.Values[field].(string)
	return text
}

// number reads an integer that a script wrote; the empty string is 0.
func number(text string) int64 {
	if text == "" {
		return 0
	}
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// millisOf returns the time in a stream entry's id.
func millisOf(id string) int64 {
	millis, _, _ := strings.Cut(id, "-")
	return number(millis)
}
