// Package diagnose says why a pool is in trouble. Each cause has a file, with a
// Cause whose check reads one instance's evidence.
//
// The causes of a full pool follow from the profile, in three steps. The baseline
// learns what each path usually does. The usage sets the present beside that. The
// excess is the connections that are held beyond it, and its activity names the cause.
//
// A confident wrong cause is worse than none, so a check that lacks its evidence
// stays silent, and harm that nothing explains is reported as unexplained.
//
// The package is pure: time comes from the snapshot.
package diagnose
