package history

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// recordDeploys stores those that are new, or have changed since the last write.
func (r *recorder) recordDeploys(db *transaction, rep *report.Report) {
	written := make(map[frame.PoolKey][]report.Deploy, len(r.deploys))
	for i := range rep.Pools {
		w := &rep.Pools[i]
		for _, d := range w.Deploys {
			same := func(old report.Deploy) bool {
				return old.Since.Equal(d.Since) && old.Until.Equal(d.Until) && old.Instances == d.Instances && old.To == d.To && slices.Equal(old.Routes, d.Routes)
			}
			if !slices.ContainsFunc(r.deploys[w.PoolKey], same) {
				db.exec("put deploy", w.Service, w.Pool, d.Since.UnixMilli(), d.Until.UnixMilli(), string(db.toJSON(d)))
			}
			written[w.PoolKey] = w.Deploys
		}
	}
	r.deploys = written
}

func readDeploys(db *transaction, pool frame.PoolKey, r report.Range) (deploys []report.Deploy) {
	for _, text := range list[[]byte](db, "read deploys", pool.Service, pool.Pool, r.From.UnixMilli(), r.To.UnixMilli()) {
		deploys = append(deploys, fromJSON[report.Deploy](db, text))
	}
	return deploys
}

// EarlierDeploys returns a pool's deploys from before the store was opened that are still recent, oldest first. It does not wait for a disk.
func (s *Store) EarlierDeploys(pool frame.PoolKey, now time.Time) []report.Deploy {
	return slices.DeleteFunc(slices.Clone(s.earlierDeploys[pool]), func(d report.Deploy) bool { return now.Sub(d.Until) > report.DeployRecent })
}

func readLastDeploys(db *transaction) map[frame.PoolKey][]report.Deploy {
	deploys := map[frame.PoolKey][]report.Deploy{}
	var key frame.PoolKey
	var text []byte
	db.each("read last deploys", []any{report.DeployRecent.Milliseconds()}, []any{&key.Service, &key.Pool, &text}, func() {
		deploys[key] = append(deploys[key], fromJSON[report.Deploy](db, text))
	})
	return deploys
}
