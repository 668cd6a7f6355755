package history

import (
	"cmp"
	"database/sql"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// The parts of an incident that are replaced, and not added to.
const (
	partConclusions = -1
	partMoment      = 0
)

func putIncident(db *transaction, incident report.Incident, capture []byte) {
	header := db.toJSON(incident)
	db.headers[incident.ID] = fromJSON[report.Incident](db, header)
	db.exec("put incident", incident.ID, incident.Service, incident.Pool, incident.Since.Unix(), incident.Name != "",
		string(header), sql.NullString{String: string(capture), Valid: capture != nil})
}

// putPart returns the part's size in an incident file.
func putPart(db *transaction, id string, number int, part report.Report) int {
	text := db.toJSON(part)
	db.exec("put part", id, number, compressWith(quickCompressors, text))
	return len(text)
}

// partAbout is the part of a report that concerns one pool.
func partAbout(w report.PoolWindow, rep *report.Report) report.Snapshot {
	s := report.Snapshot{Now: rep.Now, Pools: []report.PoolWindow{w}}
	for _, sale := range rep.Sales {
		if sale.Service == w.Service && cmp.Or(sale.Instances[0].Pool, w.Pool) == w.Pool {
			s.Sales = []report.SaleWindow{sale}
		}
	}
	return s
}

// momentOf has the pool's settings, holders and the database's sessions now, and no frames.
func momentOf(w report.PoolWindow, rep *report.Report) report.Snapshot {
	s := partAbout(w, rep).Within(report.Range{})
	s.Pools[0] = withNames(s.Pools[0], frame.Names{})
	if w.Database != nil {
		d := *w.Database
		d.Samples = d.Samples[max(0, len(d.Samples)-1):]
		s.Databases = []report.Database{d}
	}
	return s
}

// withDeparted is how a window is stored: those that served after a time and have left are among its instances, and marked.
func withDeparted(w report.PoolWindow, after time.Time) report.PoolWindow {
	for _, in := range w.Departed {
		if len(frame.After(in.Frames, after)) > 0 {
			in.Left = true
			w.Instances = append(slices.Clip(w.Instances), in)
		}
	}
	w.Departed = nil
	return w
}

// setDepartedApart undoes withDeparted, unless that would leave no instance.
func setDepartedApart(w *report.PoolWindow) {
	stayed := slices.DeleteFunc(slices.Clone(w.Instances), func(in report.InstanceWindow) bool { return in.Left })
	if len(stayed) > 0 && len(stayed) < len(w.Instances) {
		w.Instances, w.Departed = stayed, slices.DeleteFunc(w.Instances, func(in report.InstanceWindow) bool { return !in.Left })
	}
}

// framesOf has the frames and events of r, and no holders, profiles or names.
func framesOf(w report.PoolWindow, rep *report.Report, r report.Range) report.Snapshot {
	s := partAbout(w, rep).Within(r)
	for i := range s.Pools[0].Instances {
		in := &s.Pools[0].Instances[i]
		in.Callers, in.Conns, in.Profiles, in.Names = frame.Callers{}, nil, nil, frame.Names{}
	}
	return s
}

func withoutSessions(samples []report.DatabaseSample) []report.DatabaseSample {
	samples = slices.Clone(samples)
	for i := range samples {
		samples[i].Sessions = nil
	}
	return samples
}

// readParts puts an incident's report together.
func readParts(db *transaction, id string) (whole report.Report) {
	var samples []report.DatabaseSample
	var number int
	var data []byte
	db.each("read parts", []any{id}, []any{&number, &data}, func() {
		part := fromJSON[report.Report](db, decompress(db, data))
		switch number {
		case partMoment:
			whole = part
		case partConclusions:
			whole.Findings, whole.Advice, whole.Alerts = part.Findings, part.Advice, part.Alerts
		default:
			addFrames(&whole.Snapshot, part.Snapshot)
			for _, d := range part.Databases {
				samples = append(samples, d.Samples...)
			}
		}
	})
	for i := range whole.Databases {
		// The worst moment's own sample, which has the sessions, sorts first among equals.
		d := &whole.Databases[i]
		d.Samples = append(d.Samples, samples...)
		slices.SortStableFunc(d.Samples, func(a, b report.DatabaseSample) int { return a.End.Compare(b.End) })
		d.Samples = slices.CompactFunc(d.Samples, func(a, b report.DatabaseSample) bool { return a.End.Equal(b.End) })
	}
	return whole
}

func addFrames(whole *report.Snapshot, part report.Snapshot) {
	whole.Pools = extend(whole.Pools, part.Pools, func(w report.PoolWindow) string { return w.Pool }, extendPool)
	whole.Sales = extend(whole.Sales, part.Sales, func(w report.SaleWindow) string { return w.Service }, extendSale)
}

func extendPool(w *report.PoolWindow, more report.PoolWindow) {
	w.Deploys = report.JoinDeploys(w.Deploys, more.Deploys)
	w.Instances = extend(w.Instances, more.Instances, func(in report.InstanceWindow) string { return in.Instance }, extendInstance)
}

func extendInstance(in *report.InstanceWindow, more report.InstanceWindow) {
	in.Frames, in.Events = append(in.Frames, more.Frames...), append(in.Events, more.Events...)
	in.Profiles, in.Names = append(in.Profiles, more.Profiles...), in.Names.With(more.Names)
	in.Gates = extend(in.Gates, more.Gates, func(g frame.GateFeed) string { return g.Name }, func(g *frame.GateFeed, more frame.GateFeed) {
		g.Frames, g.Events = append(g.Frames, more.Frames...), append(g.Events, more.Events...)
	})
}

func extendSale(w *report.SaleWindow, more report.SaleWindow) {
	name := func(in report.SaleInstance) string { return in.Instance }
	w.Instances = extend(w.Instances, more.Instances, name, func(in *report.SaleInstance, more report.SaleInstance) {
		in.Frames, in.Events = append(in.Frames, more.Frames...), append(in.Events, more.Events...)
	})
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
