-- A superuser's own limit is not enforced.
SELECT rolname::text, '', rolconnlimit,
       (SELECT count(*) FROM pg_stat_activity WHERE usesysid = r.oid)
FROM pg_roles r
WHERE rolconnlimit >= 0 AND rolcanlogin AND NOT rolsuper
UNION ALL
SELECT '', datname::text, datconnlimit,
       (SELECT count(*) FROM pg_stat_activity WHERE datid = d.oid)
FROM pg_database d
WHERE datconnlimit >= 0
ORDER BY 1, 2
LIMIT 200
