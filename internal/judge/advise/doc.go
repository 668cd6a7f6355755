// Package advise says what to set. Measure reduces a pool's window to its Load;
// Advise turns the subjects of one database into recommendations that fit its
// budget together; Forecast runs recorded load through a model of the pool.
// Each setting has a file.
//
// The package is pure: time comes from the snapshot.
package advise
