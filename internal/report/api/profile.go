package api

import (
	"strconv"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Profile is the body of GET /api/v1/profile. Its lists are greatest first.
type Profile struct {
	Profile []ProfileRow `json:"profile"`
	Waiting []Waiting    `json:"waiting"`
	From    time.Time    `json:"from"`
	To      time.Time    `json:"to"`
	// Seconds is how much of the range has data, which is what the means are over.
	Seconds float64 `json:"seconds"`
}

// ProfileRow is the mean number of connections that one path held in one way.
type ProfileRow struct {
	// Name is the route or, where that is empty, the function that sets the path apart.
	Name  string `json:"name"`
	Route string `json:"route"`
	// Path is the stack, innermost first.
	Path        []string       `json:"path"`
	Doing       frame.Activity `json:"doing"`
	Statement   string         `json:"statement"`
	Connections float64        `json:"connections"`
	Share       float64        `json:"share"`
}

// Waiting is the mean number of callers who waited for a connection, under one name.
type Waiting struct {
	Name    string  `json:"name"`
	Callers float64 `json:"callers"`
	Share   float64 `json:"share"`
}

// ProfileOf lists the ranking of a range.
func ProfileOf(ranking report.Ranking, r report.Range) Profile {
	body := Profile{Profile: []ProfileRow{}, Waiting: []Waiting{}, From: r.From.UTC(), To: r.To.UTC(), Seconds: ranking.Covered.Seconds()}
	for _, row := range ranking.Rows {
		path := make([]string, len(row.Path.Stack))
		for i, site := range row.Path.Stack {
			path[i] = site.String()
		}
		body.Profile = append(body.Profile, ProfileRow{
			Name: row.Title, Route: row.Path.Route, Path: path, Doing: row.Key.Doing, Statement: row.Statement,
			Connections: significant(row.Connections), Share: significant(row.Share),
		})
	}
	for _, title := range ranking.Waiting {
		body.Waiting = append(body.Waiting, Waiting{Name: title.Title, Callers: significant(title.Mean), Share: significant(title.Share)})
	}
	return body
}

// significant drops the digits that are only rounding error.
func significant(mean float64) float64 {
	const digits = 5
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(mean, 'g', digits, 64), 64) // It reads what it wrote.
	return rounded
}
