// Package model is poolwatch's vocabulary: what probes record (frames, events,
// holders, settings), what the dashboard keeps (windows) and what it concludes
// (findings, advice, alerts). It imports no other part of the project.
//
// Values are immutable once handed out: slices are shared between the fleet,
// its snapshots and their readers, so nobody writes to one that it received.
//
// JSON tags define the feed and the stored formats. Fields may be added; none is
// renamed or removed, and enumerations only grow at the end. Durations are
// nanoseconds there; the dashboard's API converts them to seconds.
package model
