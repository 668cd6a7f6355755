// Package diagnose says why a pool is in trouble. Each cause has a file, with a
// Cause whose check reads one instance's evidence. Thresholds are relative to the
// pool's own size and usual behaviour.
//
// A confident wrong cause is worse than none, so a check that lacks its evidence
// stays silent, and harm that nothing explains is reported as unexplained.
//
// The package is pure: time comes from the snapshot.
package diagnose
