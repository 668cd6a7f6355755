package address

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

var (
	errRedisScheme = errors.New("it does not start with redis://, rediss:// or either with +cluster")
	errRedisParts  = errors.New("only a database's number may follow its host, and a password goes in redis://:password@host")
)

// Redis reads the address of a single server or, with +cluster after its scheme,
// of a cluster. It returns the options of the one or of the other.
func Redis(text string) (single *redis.Options, cluster *redis.ClusterOptions, err error) {
	text, err = trimmed(text)
	if err != nil {
		return nil, nil, err
	}
	scheme, isCluster := strings.CutSuffix(schemeOf(text), "+cluster")
	if !slices.Contains([]string{"redis", "rediss", "unix"}, scheme) {
		return nil, nil, errRedisScheme
	}
	u, err := parseURL(text)
	if err != nil {
		return nil, nil, err
	}
	// The library's errors quote the path and the parameters.
	if HasPassword(u.RawQuery) || scheme != "unix" && strings.Trim(u.Path, "/0123456789") != "" {
		return nil, nil, errRedisParts
	}
	if _, hasPassword := u.User.Password(); u.User != nil && !hasPassword {
		// As for redis-cli, a login of one word is the password.
		u.User = url.UserPassword("", u.User.Username())
	}
	u.Scheme = scheme
	if isCluster {
		cluster, err = redis.ParseClusterURL(u.String())
	} else {
		single, err = redis.ParseURL(u.String())
	}
	return single, cluster, err
}
