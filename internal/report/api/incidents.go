package api

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Incidents is the body of GET /api/v1/incidents, latest first.
type Incidents struct {
	Incidents []Incident `json:"incidents"`
	// Recordings are the ranges that an operator named and kept.
	Recordings []Incident `json:"recordings"`
}

// Incident is one episode of harm, or one recording. Until is null while the harm goes on.
type Incident struct {
	ID string `json:"id"`
	frame.PoolKey
	Name        string                    `json:"name,omitempty"`
	Cause       frame.Maybe[report.Cause] `json:"cause"`
	Summary     string                    `json:"summary"`
	Since       time.Time                 `json:"since"`
	Until       frame.Maybe[time.Time]    `json:"until"`
	Callers     frame.Maybe[int64]        `json:"callers"`
	Harmed      frame.Maybe[int64]        `json:"harmed"`
	LongestWait frame.Maybe[float64]      `json:"longest_wait"`
}

// IncidentsOf sorts incidents from recordings.
func IncidentsOf(all []report.Incident) Incidents {
	body := Incidents{Incidents: []Incident{}, Recordings: []Incident{}}
	for _, i := range all {
		counted := i.Impact.Counted()
		entry := Incident{
			ID: i.ID, PoolKey: i.PoolKey, Name: i.Name, Cause: frame.KnownIf(i.Cause != "", i.Cause), Summary: i.Summary,
			Since: i.Since, Until: i.Until, Callers: frame.KnownIf(counted, i.Impact.Callers), Harmed: frame.KnownIf(counted, i.Impact.Harmed),
			LongestWait: frame.KnownIf(i.Impact.KnowsLongestWait(), i.Impact.LongestWait.Seconds()),
		}
		if i.Name == "" {
			body.Incidents = append(body.Incidents, entry)
		} else {
			body.Recordings = append(body.Recordings, entry)
		}
	}
	return body
}
