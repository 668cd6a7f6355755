package source

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/frame"
)

func TestTooManyLabelsAreRefused(t *testing.T) {
	var oneLine, manyLines strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&oneLine, `,l%d = "\\"`, i)
		fmt.Fprintf(&manyLines, "hikaricp_connections_active{pool=\"a\",l%d=\"x\"} 1\n", i)
	}
	for page, want := range map[string]string{
		`hikaricp_connections_active{pool="a"` + oneLine.String() + "} 1\n": "line 1 has more than the limit of 100 labels",
		manyLines.String(): "limit of 500 different label names",
	} {
		if _, err := ReadSaved("page", strings.NewReader(page)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, not %q", err, want)
		}
	}
}

func TestLongNamesAreShortenedAndStayApartFromEverySource(t *testing.T) {
	long := strings.Repeat("é", 1<<19)
	saved := func(text string) frame.Feed {
		reading, err := ReadSaved(long, strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return reading.Feeds[0]
	}
	feed := frame.Feed{
		Version: frame.FeedVersion, Service: long, Instance: long, Labels: []frame.Label{{Name: long, Value: long}},
		Gates: []frame.GateFeed{{GateStatus: frame.GateStatus{Name: long, Pool: long}}},
		Sale:  &frame.SaleFeed{SaleStatus: frame.SaleStatus{Pool: long, Books: []frame.Books{{Product: long}}}},
	}
	var page string
	var console []sample
	var matrix prom.Matrix
	now := time.Now()
	for _, name := range []string{long + "1", long + "2"} {
		feed.Pools = append(feed.Pools, frame.PoolFeed{PoolStatus: frame.PoolStatus{Name: name, Driver: frame.Driver(name), Endpoint: frame.Endpoint{Role: name}}})
		page += fmt.Sprintf("hikaricp_connections_active{pool=%q} 1\n", name)
		console = append(console, sample{"pgbouncer_pools_server_active_connections", prom.LabelSet{"database": prom.LabelValue(name), "user": "\xff"}, 1})
		matrix = append(matrix, &prom.SampleStream{
			Metric: prom.Metric{"__name__": "hikaricp_connections_active", "pool": prom.LabelValue(name), "job": prom.LabelValue(long), "pod": prom.LabelValue(long)},
			Values: []prom.SamplePair{{Timestamp: prom.TimeFromUnix(now.Unix()), Value: 1}},
		})
	}
	written, err := json.Marshal(feed)
	if err != nil {
		t.Fatal(err)
	}
	scraped := scrapes{names: &serviceNames{}}
	scraped.add(matrix)
	for from, read := range map[string]frame.Feed{
		"a feed": saved(string(written)), "a page": saved(page), "a console": new(process).advance(now, console), "Prometheus": scraped.reading(now).Feeds[0],
	} {
		kept, err := json.Marshal(read)
		if err != nil || len(kept) > 20_000 || strings.Contains(string(kept), `\ufffd`) || len(read.Pools) != 2 || read.Pools[0].Name == read.Pools[1].Name {
			t.Errorf("%s gives %d pools in %d bytes, %v", from, len(read.Pools), len(kept), err)
		}
	}
}
