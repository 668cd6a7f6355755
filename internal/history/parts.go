package history

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/poolwatch/poolwatch/internal/model"
)

// The parts of an incident that are replaced, and not added to.
const (
	partConclusions = -1
	partMoment      = 0
)

func putIncident(db session, incident model.Incident, capture []byte) error {
	header, err := json.Marshal(incident)
	if err != nil {
		return err
	}
	return db.exec("put incident", incident.ID, incident.Service, incident.Pool, incident.Since.Unix(), incident.Name != "",
		string(header), sql.NullString{String: string(capture), Valid: capture != nil})
}

// putPart returns the part's size in an incident file.
func putPart(db session, id string, number int, part model.Report) (int, error) {
	text, err := json.Marshal(part)
	if err != nil {
		return 0, err
	}
	return len(text), db.exec("put part", id, number, compress(text))
}

// around is the part of a report that concerns one pool.
func around(w model.PoolWindow, report *model.Report) model.Snapshot {
	s := model.Snapshot{Now: report.Now, Pools: []model.PoolWindow{w}}
	for _, sale := range report.Sales {
		if sale.Service == w.Service && cmp.Or(sale.Instances[0].Pool, w.Pool) == w.Pool {
			s.Sales = []model.SaleWindow{sale}
		}
	}
	return s
}

func adviceOn(key model.PoolKey, report *model.Report) []model.Advice {
	return slices.DeleteFunc(slices.Clone(report.Advice), func(a model.Advice) bool { return a.PoolKey != key })
}

// momentOf has the pool's settings, holders and the database's sessions now, and no frames.
func momentOf(w model.PoolWindow, report *model.Report) model.Snapshot {
	s := around(w, report).Within(model.Range{})
	if w.Database != nil {
		d := *w.Database
		d.Samples = d.Samples[max(0, len(d.Samples)-1):]
		s.Databases = []model.Database{d}
	}
	return s
}

// framesOf has the frames and events of r, and nobody's holders.
func framesOf(w model.PoolWindow, report *model.Report, r model.Range) model.Snapshot {
	s := around(w, report).Within(r)
	for i := range s.Pools[0].Instances {
		in := &s.Pools[0].Instances[i]
		in.Callers, in.Conns = model.Callers{}, nil
	}
	return s
}

func withoutSessions(samples []model.DatabaseSample) []model.DatabaseSample {
	samples = slices.Clone(samples)
	for i := range samples {
		samples[i].Sessions = nil
	}
	return samples
}

// readParts puts an incident's report together.
func readParts(db session, id string) (whole model.Report, err error) {
	var samples []model.DatabaseSample
	err = db.query("read parts", []any{id}, func(rows *sql.Rows) error {
		var number int
		var data []byte
		var part model.Report
		err := rows.Scan(&number, &data)
		if err == nil {
			data, err = decompress(data)
		}
		if err == nil {
			err = unmarshal(data, &part)
		}
		switch {
		case err != nil:
		case number == partMoment:
			whole = part
		case number == partConclusions:
			whole.Findings, whole.Advice, whole.Alerts = part.Findings, part.Advice, part.Alerts
		default:
			addFrames(&whole.Snapshot, part.Snapshot)
			for _, d := range part.Databases {
				samples = append(samples, d.Samples...)
			}
		}
		return err
	})
	for i := range whole.Databases {
		// The worst moment's own sample, which has the sessions, sorts first among equals.
		d := &whole.Databases[i]
		d.Samples = append(d.Samples, samples...)
		slices.SortStableFunc(d.Samples, func(a, b model.DatabaseSample) int { return a.End.Compare(b.End) })
		d.Samples = slices.CompactFunc(d.Samples, func(a, b model.DatabaseSample) bool { return a.End.Equal(b.End) })
	}
	return whole, err
}

func addFrames(whole *model.Snapshot, part model.Snapshot) {
	whole.Pools = extend(whole.Pools, part.Pools, func(w model.PoolWindow) string { return w.Pool }, func(w *model.PoolWindow, more model.PoolWindow) {
		w.Instances = extend(w.Instances, more.Instances, func(in model.InstanceWindow) string { return in.Instance }, extendInstance)
	})
	whole.Sales = extend(whole.Sales, part.Sales, func(w model.SaleWindow) string { return w.Service }, func(w *model.SaleWindow, more model.SaleWindow) {
		w.Instances = extend(w.Instances, more.Instances, func(in model.SaleInstance) string { return in.Instance }, extendSale)
	})
}

func extendInstance(in *model.InstanceWindow, more model.InstanceWindow) {
	in.Frames, in.Events = append(in.Frames, more.Frames...), append(in.Events, more.Events...)
	in.Gates = extend(in.Gates, more.Gates, func(g model.GateFeed) string { return g.Name }, func(g *model.GateFeed, more model.GateFeed) {
		g.Frames, g.Events = append(g.Frames, more.Frames...), append(g.Events, more.Events...)
	})
}

func extendSale(in *model.SaleInstance, more model.SaleInstance) {
	in.Frames, in.Events = append(in.Frames, more.Frames...), append(in.Events, more.Events...)
}

// extend joins each of more to the item of the same name, or adds it.
func extend[T any](items, more []T, name func(T) string, join func(*T, T)) []T {
	for _, next := range more {
		if i := slices.IndexFunc(items, func(item T) bool { return name(item) == name(next) }); i >= 0 {
			join(&items[i], next)
		} else {
			items = append(items, next)
		}
	}
	return items
}
