package access

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/poolwatch/poolwatch/internal/pause"
)

// recheckLogin is how soon a live page ends once its user has been removed, or has a new password.
const recheckLogin = 2 * time.Second

// webConfig is what the exporter-toolkit's file turns on; the toolkit itself does not tell.
type webConfig struct {
	TLS struct {
		Cert     string `yaml:"cert"`
		CertFile string `yaml:"cert_file"`
	} `yaml:"tls_server_config"`
	// Users has each one's hash.
	Users map[string]string `yaml:"basic_auth_users"`
}

func readWebConfig(path string) (webConfig, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return webConfig{}, err
	}
	var file webConfig
	if yaml.Unmarshal(text, &file) != nil {
		// The decoder's error would quote the file.
		return webConfig{}, errors.New("it must be YAML, with a bcrypt hash for each name under basic_auth_users")
	}
	return file, nil
}

// whileLoginLasts ends a request once its user's entry in the file has changed. The toolkit checks
// a password only as a request begins, and lets everyone through once the last user is removed.
func whileLoginLasts(path string, next http.Handler) http.Handler {
	hashOf := func(user string) string {
		file, _ := readWebConfig(path) // A file that cannot be read has no users.
		return file.Users[user]
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		hash := hashOf(user)
		if hash == "" {
			http.Error(w, "the web configuration has no user any more; add one, or restart the dashboard", http.StatusForbidden)
			return
		}
		ctx, end := context.WithCancel(r.Context())
		defer end()
		go func() {
			for pause.For(ctx, recheckLogin) {
				if hashOf(user) != hash {
					end()
				}
			}
		}()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
