package settingsfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestAConnectionStringIsFoundAmongOtherTextAndPlaceholders(t *testing.T) {
	for _, line := range []string{
		`psql "postgres://shop:pw@db/shop?pool_max_conns=7" # ask ann@example.com`,
		`dsn := fmt.Sprintf("postgres://%s:%s@%s:%d/shop?pool_max_conns=7", user, password, host, port)`,
		"postgres://${USER}:${PASSWORD:a/b}@db-${STAGE}:$PORT/shop?pool_max_conns=7",
		"postgres://{{ .user }}:<password>@$(HOST):{port}/shop?pool_max_conns=7",
		"host=${HOST} port=$PORT password=${PASSWORD} dbname=shop pool_max_conns=7",
	} {
		checkup, err := check(t, Given{}, "dsn", line)
		if got := brief(checkup, err); !strings.HasPrefix(got[0], "shop 7 ") {
			t.Errorf("%s gives %s", line, got)
		}
	}
}

func TestAStringThatTheServicesDriverWouldMisreadDoesNotPass(t *testing.T) {
	for _, c := range []struct{ file, text, says string }{
		{"dsn", "postgres://shop:p@hunter2@db/shop", "pgx would misread"},
		{"dsn", "postgres://shop:123 hunter2@db/shop", "pgx would misread"},
		{"dsn", "postgres://db?user=me@hunter2", "pgx would misread"},
		{"dsn", "POSTGRES://shop:hunter2@db/shop", "lower case"},
		{"dsn", "run --db 'postgres://shop:123/hunter2 a@db/shop'", "%2F"},
		{"a.env", "DATABASE_URL=postgres://shop:100%hunter2@db/shop", "%25"},
		{"a.yml", "db: host=db password=my hunter2", "single quotes"},
		{"a.yml", "spring.datasource.url: jdbc:postgresql://shop:hunter2@db/shop", "takes no user:password@"},
	} {
		checkup, err := check(t, Given{}, c.file, c.text)
		if said := fmt.Sprintf("%#v %v", checkup, err); !strings.Contains(said, c.says) || strings.Contains(said, "hunter2") {
			t.Errorf("%s gives %s", c.text, said)
		}
	}
}
