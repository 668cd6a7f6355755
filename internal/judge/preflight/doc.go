// Package preflight answers "is this ready?" before an event. From settings
// files it works out what each pool will really run with, after its driver's
// defaults and rewrites, and what is wrong with that. From a report on a live
// fleet it gives the go or no-go.
//
// Settings files hold passwords. No message repeats a value unless it is a
// number, with or without a unit.
package preflight
