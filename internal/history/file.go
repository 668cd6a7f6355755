package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/textfile"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	fileFormat = "poolwatch incident"
	// fileVersion rises only for a change that an older reader would get wrong.
	fileVersion = 1
	// Both limits are above the largest file that the dashboard writes. Objects are
	// counted because an empty one takes three bytes to write and hundreds to hold.
	maxFileMiB     = 192
	maxFileObjects = 4 << 20
	// leastObjectBytes is under half of what objects average in any real file.
	leastObjectBytes = 8
)

// fileHeader comes first in an incident file, and keeps its shape in every version.
type fileHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type incidentFile struct {
	fileHeader
	report.Recording
}

// EncodeFile returns a recording as an incident file.
func EncodeFile(r report.Recording) ([]byte, error) {
	r.Report.Pools = slices.Clone(r.Report.Pools)
	for i, w := range r.Report.Pools {
		w = withDeparted(w, time.Time{})
		r.Report.Pools[i] = withNames(w, w.Names())
	}
	text, err := json.Marshal(incidentFile{fileHeader{fileFormat, fileVersion}, r})
	return append(text, '\n'), err
}

// ReadFile reads an incident file. Its report has exactly one pool.
func ReadFile(path string) (*report.Recording, error) {
	text, err := textfile.ReadFile(path, maxFileMiB)
	if err != nil {
		return nil, err
	}
	recording, err := decodeFile([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return recording, nil
}

func decodeFile(text []byte) (*report.Recording, error) {
	const whereFrom = "download one from the dashboard's Incidents page"
	var header fileHeader
	err := json.Unmarshal(text, &header)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it is not an incident file, or is cut short (%w); %s", err, whereFrom)
	case header.Format != fileFormat || header.Version < 1:
		return nil, errors.New("it is JSON, but not an incident file; " + whereFrom)
	case header.Version > fileVersion:
		return nil, fmt.Errorf("a newer poolwatch wrote it (version %d; this one reads %d); upgrade to open it", header.Version, fileVersion)
	}
	// A null in a list of objects is read as an empty one.
	objects := bytes.Count(text, []byte("{")) + bytes.Count(text, []byte("null,"))
	if objects > min(maxFileObjects, len(text)/leastObjectBytes) {
		return nil, fmt.Errorf("it is damaged: %s objects are too many for its size", words.Number(objects))
	}
	var file incidentFile
	err = json.Unmarshal(text, &file)
	if err == nil {
		err = check(file.Recording)
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	completeRecording(&file.Recording)
	return &file.Recording, nil
}

// check makes sure of what the readers of a report take for granted.
func check(r report.Recording) error {
	pools := r.Report.Pools
	switch {
	case len(pools) != 1 || pools[0].PoolKey != r.Incident.PoolKey || r.Incident.Pool == "":
		return errors.New("it must hold the incident's pool, and no other")
	case len(pools[0].Instances) == 0:
		return errors.New("its pool has no instance")
	case r.Range.Length() <= 0 || r.Range.From.Year() < 1970 || r.Range.To.Year() > 2200:
		return errors.New("its range is not a stretch of time")
	}
	inOrder := true
	for _, in := range pools[0].Instances {
		inOrder = inOrder && ordered(in.Frames) && ordered(in.Profiles)
		for _, gate := range in.Gates {
			inOrder = inOrder && ordered(gate.Frames)
		}
	}
	for _, sale := range r.Report.Sales {
		if len(sale.Instances) == 0 {
			return errors.New("its sale has no instance")
		}
		for _, in := range sale.Instances {
			inOrder = inOrder && ordered(in.Frames)
		}
	}
	for _, d := range r.Report.Databases {
		inOrder = inOrder && ordered(d.Samples)
	}
	if !inOrder {
		return errors.New("its frames are not in order of time")
	}
	return nil
}

func ordered[F frame.Framed](frames []F) bool {
	return slices.IsSortedFunc(frames, func(a, b F) int { return a.When().End.Compare(b.When().End) }) &&
		!slices.ContainsFunc(frames, func(f F) bool { return f.When().Span < 0 })
}
