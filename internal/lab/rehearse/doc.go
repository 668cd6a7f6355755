// Package rehearse brings trouble about on private servers. A drill is a real
// workload, on a real pool and a real PostgreSQL, that has one cause; the
// dashboard sees only what it would see in production.
package rehearse
