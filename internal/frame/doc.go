// Package frame is what a probe records and the feed carries: frames, events,
// holders and settings. With its metrics, it is all that a service compiles in.
//
// Values are immutable once handed out: slices are shared between the fleet,
// its snapshots and their readers, so nobody writes to one that it received.
//
// JSON tags define the feed and the stored formats. Fields may be added; none is
// renamed or removed, and enumerations only grow at the end. Durations are
// nanoseconds there; the dashboard's API converts them to seconds.
package frame
