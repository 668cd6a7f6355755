package api

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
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
	model.PoolKey
	Name        string                   `json:"name,omitempty"`
	Cause       model.Maybe[model.Cause] `json:"cause"`
	Summary     string                   `json:"summary"`
	Since       time.Time                `json:"since"`
	Until       model.Maybe[time.Time]   `json:"until"`
	Callers     model.Maybe[int64]       `json:"callers"`
	Harmed      model.Maybe[int64]       `json:"harmed"`
	LongestWait model.Maybe[float64]     `json:"longest_wait"`
}

// IncidentsOf sorts incidents from recordings.
func IncidentsOf(all []model.Incident) Incidents {
	body := Incidents{Incidents: []Incident{}, Recordings: []Incident{}}
	for _, i := range all {
		counted := i.Toll.Counted()
		entry := Incident{
			ID: i.ID, PoolKey: i.PoolKey, Name: i.Name, Cause: model.KnownIf(i.Cause != "", i.Cause), Summary: i.Summary,
			Since: i.Since, Until: i.Until, Callers: model.KnownIf(counted, i.Toll.Callers), Harmed: model.KnownIf(counted, i.Toll.Harmed),
			LongestWait: model.KnownIf(counted, i.Toll.LongestWait.Seconds()),
		}
		if i.Name == "" {
			body.Incidents = append(body.Incidents, entry)
		} else {
			body.Recordings = append(body.Recordings, entry)
		}
	}
	return body
}
