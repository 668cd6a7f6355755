// Package local runs private servers from installed programs, for the demo and
// the tests: PostgreSQL, Redis, Redis Cluster, PgBouncer, MariaDB, MySQL,
// Kafka, RabbitMQ, Prometheus and Alertmanager.
//
// Each listens on a free loopback port, asks for no password unless told to, and leaves any
// system service alone. None outlives this process, however it ends, and
// its data is in a temporary directory that goes with it.
package local
