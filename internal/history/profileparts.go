package history

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// An incident's profiles are JSON, at some 90 bytes a row. Its instances share
	// recordedRows each second, within bounds for each.
	recordedRows                        = 512
	leastRecordedRows, mostRecordedRows = 16, 96
	// maxRecordedRows bounds those of a whole range, which is coarser if it would have more.
	maxRecordedRows = 200_000
)

// recordedProfiles returns each instance's profiles within r, as an incident or a recording keeps them.
func recordedProfiles(w report.PoolWindow, r report.Range) [][]frame.Profile {
	rows := min(mostRecordedRows, max(leastRecordedRows, recordedRows/len(w.Instances)))
	each := make([][]frame.Profile, len(w.Instances))
	var covered time.Duration
	for i, in := range w.Instances {
		each[i] = frame.Between(in.Profiles, r.From, r.To)
		for _, p := range each[i] {
			covered += p.Span
		}
	}
	step := time.Second
	for int(covered/step)*rows > maxRecordedRows {
		step *= 2
	}
	for i := range each {
		each[i] = frame.Resample(each[i:i+1], step, frame.MergeProfiles)
		for j, p := range each[i] {
			p = limited(p, rows, rows/2)
			for k := range p.Rows {
				p.Rows[k].Connections = rounded(p.Rows[k].Connections, meanPrecision)
			}
			each[i][j] = p
		}
	}
	return each
}

// addProfiles gives each instance of part its profiles of r from w, which has the same instances. It returns their names.
func addProfiles(part *report.PoolWindow, w report.PoolWindow, r report.Range) (names frame.Names) {
	for i, profiles := range recordedProfiles(w, r) {
		names = names.With(w.Instances[i].Names.UsedBy(profiles, nil))
		part.Instances[i].Profiles = profiles
	}
	return names
}

// withNames is how a window is stored: instances share most of their names, so the first has them for all.
func withNames(w report.PoolWindow, names frame.Names) report.PoolWindow {
	w.Instances = slices.Clone(w.Instances)
	for i := range w.Instances {
		w.Instances[i].Names, names = names, frame.Names{}
	}
	return w
}
