// Package endtoend tests the dashboard on pools that have no probe: HikariCP in a JVM, PgBouncer, and those in a Prometheus.
package endtoend
