package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/api"
	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

func (d *dashboard) serveProfile(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	format := cmp.Or(query.Get("format"), "json")
	if format != "json" && format != "pprof" {
		failAPI(w, mistaken{fmt.Errorf("format %q is not json or pprof", format)})
		return
	}
	ranking, asked, err := d.profile(r.Context(), query)
	switch {
	case err != nil:
		failAPI(w, err)
	case format == "pprof":
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", `attachment; filename="connections.pb.gz"`)
		_ = api.WritePprof(w, ranking, asked) // A client that has gone needs no answer.
	default:
		writeJSON(w, api.ProfileOf(ranking, asked))
	}
}

func (d *dashboard) profile(ctx context.Context, query url.Values) (report.Ranking, report.Range, error) {
	source, err := d.sourceOf(ctx, query.Get("incident"))
	if err != nil {
		return report.Ranking{}, report.Range{}, err
	}
	asked, err := source.AskedRange(query)
	if err != nil {
		return report.Ranking{}, asked, mistaken{err}
	}
	of, reporting, err := subjectOf(query, source.Snapshot)
	if err != nil {
		return report.Ranking{}, asked, err
	}
	t, err := source.Timeline(ctx, of, asked)
	if err == nil && !reporting && len(t.Pool) == 0 {
		name := of.String()
		if of.Instance != "" {
			name += " on " + of.Instance
		}
		err = view.Missing(fmt.Sprintf("the pool %s is not reporting, and has no history in that range; /api/v1/pools lists the pools", name))
	}
	return t.Ranking(asked), asked, err
}

// sourceOf returns the incident or recording with that id or, if it is empty, what the pages show.
func (d *dashboard) sourceOf(ctx context.Context, id string) (view.Source, error) {
	recording := d.Replay
	if id != "" {
		if d.recordings() == nil {
			return view.Source{}, view.Missing("this dashboard keeps no incidents")
		}
		var err error
		recording, err = d.recordings().Recording(ctx, id)
		if err != nil {
			return view.Source{}, err
		}
	}
	rep, _ := d.Reports.Latest()
	return d.site.Source(cmp.Or(rep, &report.Report{}), recording), nil
}

// subjectOf finds the pool that a query means. It may leave out what only one pool fits.
func subjectOf(query url.Values, snapshot report.Snapshot) (of report.Subject, reporting bool, err error) {
	of = report.Subject{PoolKey: view.PoolKey(query), Instance: query.Get("instance")}
	fitting := slices.DeleteFunc(slices.Clone(snapshot.Pools), func(w report.PoolWindow) bool {
		return cmp.Or(of.Service, w.Service) != w.Service || cmp.Or(of.Pool, w.Pool) != w.Pool
	})
	switch {
	case len(fitting) == 1:
		of.PoolKey = fitting[0].PoolKey
		return of, len(fitting[0].Only(of.Instance).Instances) > 0, nil
	case len(fitting) > 1:
		names := make([]string, len(fitting))
		for i, w := range fitting {
			names[i] = w.String()
		}
		return of, false, mistaken{errors.New("give service and pool to choose one of " + words.List(names, 10))}
	case of.Service == "" || of.Pool == "":
		return of, false, view.Missing("no such pool is reporting; /api/v1/pools lists the pools, and one that has stopped needs both service and pool")
	}
	return of, false, nil
}
