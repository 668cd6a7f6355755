SELECT 'PostgreSQL ' || split_part(current_setting('server_version'), ' ', 1),
       pg_is_in_recovery(),
       current_setting('max_connections')::int,
       -- reserved_connections came with PostgreSQL 16; the last two are Amazon RDS's.
       (SELECT sum(nullif(current_setting(name, true), '')::int)::int
        FROM unnest(ARRAY['superuser_reserved_connections', 'reserved_connections',
                          'rds.rds_superuser_reserved_connections', 'rds.rds_reserved_connections']) AS name)
