package driver

// PgBouncer is the pooler of that name.
var PgBouncer = register(&Driver{Name: "pgbouncer", Pooler: true})
