package history

import (
	"slices"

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
