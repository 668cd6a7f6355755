package frame

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// A profile has at most so many rows and paths. The least of them are added up under the ID 0.
const (
	MaxProfileRows  = 256
	MaxProfilePaths = 128
)

// Profile says where a pool's connections went during one period. Names has the text of its IDs.
type Profile struct {
	Period
	// Rows are greatest first. From a probe, they add up to the pool's mean active.
	Rows []ProfileRow `json:"rows,omitempty"`
	// Paths is empty in a profile that comes from the database's view alone.
	Paths []PathUse `json:"paths,omitempty"`
	// RoundTrip is the quickest answer that the server gave, or 0 if none was seen.
	RoundTrip time.Duration `json:"roundTrip,omitempty"`
}

// RowKey is who holds, what the connection is doing, and its current or last statement.
type RowKey struct {
	Path      ID       `json:"path,omitempty"`
	Statement ID       `json:"statement,omitempty"`
	Doing     Activity `json:"doing"`
}

// Compare gives keys a fixed order.
func (k RowKey) Compare(other RowKey) int {
	if k.Path != other.Path {
		return cmp.Compare(k.Path, other.Path)
	}
	return cmp.Or(cmp.Compare(k.Statement, other.Statement), cmp.Compare(k.Doing, other.Doing))
}

// ProfileRow is the mean number of connections that were held in one way.
type ProfileRow struct {
	RowKey
	Connections float32 `json:"n"`
}

// PathUse is how one path's callers used the pool.
type PathUse struct {
	Path ID `json:"path,omitempty"`
	// Attempts counts its callers as they arrive, and Released the holds that ended.
	Attempts int64 `json:"attempts,omitempty"`
	Released int64 `json:"released,omitempty"`
	// Hold adds up the holds that ended, of which Longest is the longest.
	Hold    time.Duration `json:"hold,omitempty"`
	Longest time.Duration `json:"longest,omitempty"`
	// Waiting is the mean number of its callers who waited for a connection.
	Waiting float32 `json:"waiting,omitempty"`
}

// Add counts another use, whose mean has a weight.
func (u *PathUse) Add(next PathUse, weight float32) {
	u.Attempts += next.Attempts
	u.Released += next.Released
	u.Hold += next.Hold
	u.Longest = max(u.Longest, next.Longest)
	u.Waiting += next.Waiting * weight
}

// Connections adds up the rows.
func (p Profile) Connections() (sum float64) {
	for _, row := range p.Rows {
		sum += float64(row.Connections)
	}
	return sum
}

// MergeProfiles returns one profile that stands for all of profiles.
func MergeProfiles(axis Axis, profiles []Profile) Profile {
	if len(profiles) == 1 {
		return profiles[0]
	}
	var sum Profile
	var spans time.Duration
	for i := range profiles {
		sum.Period, spans = sum.Joined(axis, profiles[i].Period), spans+profiles[i].Span
	}
	b := builders.Get().(*ProfileBuilder)
	defer b.release()
	for _, p := range profiles {
		weight := float32(1)
		if axis == OverTime {
			weight = float32(p.Span) / float32(max(spans, 1))
		}
		for _, row := range p.Rows {
			b.AddRow(row.RowKey, row.Connections*weight)
		}
		for _, use := range p.Paths {
			b.AddPath(use, weight)
		}
		if p.RoundTrip > 0 {
			sum.RoundTrip = min(cmp.Or(sum.RoundTrip, p.RoundTrip), p.RoundTrip)
		}
	}
	sum.Rows, sum.Paths = b.Rows(MaxProfileRows), b.Paths(MaxProfilePaths)
	return sum
}

func (p *Profile) levels(during Period) Profile {
	levels := Profile{Period: during, Rows: p.Rows}
	for _, use := range p.Paths {
		if use.Waiting > 0 {
			levels.Paths = append(levels.Paths, PathUse{Path: use.Path, Waiting: use.Waiting})
		}
	}
	return levels
}

// thinStep is how long Thinned leaves profiles as they came, and the length of those that it merges them into.
const thinStep = 10 * time.Second

// Thinned returns a growing series with its older profiles merged, which otherwise are most of a pool's memory. It changes no profile.
func Thinned(series []Profile) []Profile {
	if len(series) == 0 {
		return series
	}
	due := Between(series, time.Time{}, series[len(series)-1].End.Add(-thinStep).Truncate(thinStep))
	n := len(due)
	if n < 2 || due[n-1].Slot(thinStep) != due[n-2].Slot(thinStep) {
		return series
	}
	return slices.Concat(inSteps(due, thinStep, MergeProfiles), series[n:])
}

// ProfileBuilder adds up rows and paths. The zero value is ready.
type ProfileBuilder struct {
	rows  rowSums
	paths map[ID]PathUse
}

// builders spares a large fleet's thousands of merges a second their garbage.
var builders = sync.Pool{New: func() any { return new(ProfileBuilder) }}

func (b *ProfileBuilder) release() {
	b.rows.reset()
	clear(b.paths)
	builders.Put(b)
}

// AddRow adds connections to a row.
func (b *ProfileBuilder) AddRow(key RowKey, connections float32) {
	if connections > 0 {
		b.rows.add(key, connections)
	}
}

// AddPath adds to a path's use, as PathUse.Add does.
func (b *ProfileBuilder) AddPath(use PathUse, weight float32) {
	if b.paths == nil {
		b.paths = map[ID]PathUse{}
	}
	sum := b.paths[use.Path]
	sum.Path = use.Path
	sum.Add(use, weight)
	b.paths[use.Path] = sum
}

// Rows returns at most limit rows, greatest first. Those that do not fit keep only their activity.
func (b *ProfileBuilder) Rows(limit int) []ProfileRow {
	if len(b.rows.rows) == 0 {
		return nil
	}
	rows := slices.Clone(b.rows.rows)
	slices.SortFunc(rows, func(a, b ProfileRow) int {
		if a.Connections != b.Connections {
			return cmp.Compare(b.Connections, a.Connections)
		}
		return a.Compare(b.RowKey)
	})
	if len(rows) <= limit {
		return rows
	}
	var fewer ProfileBuilder
	for i, row := range rows {
		if i >= limit-int(Activities) {
			row.RowKey = RowKey{Doing: row.Doing}
		}
		fewer.AddRow(row.RowKey, row.Connections)
	}
	return fewer.Rows(limit)
}

// Paths returns at most limit paths, by ID. Those that hold or wait the most are kept apart.
func (b *ProfileBuilder) Paths(limit int) []PathUse {
	if len(b.paths) == 0 {
		return nil
	}
	paths := make([]PathUse, 0, len(b.paths))
	for _, use := range b.paths {
		paths = append(paths, use)
	}
	if len(paths) <= limit {
		slices.SortFunc(paths, func(a, b PathUse) int { return cmp.Compare(a.Path, b.Path) })
		return paths
	}
	held := map[ID]float32{}
	for _, row := range b.rows.rows {
		held[row.Path] += row.Connections
	}
	slices.SortFunc(paths, func(a, b PathUse) int {
		return cmp.Or(cmp.Compare(held[b.Path]+b.Waiting, held[a.Path]+a.Waiting), cmp.Compare(a.Path, b.Path))
	})
	var fewer ProfileBuilder
	for i, use := range paths {
		if i >= limit-1 {
			use.Path = 0
		}
		fewer.AddPath(use, 1)
	}
	return fewer.Paths(limit)
}
