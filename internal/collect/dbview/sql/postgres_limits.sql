-- A superuser's own limit is not enforced.
SELECT rolname::text, '', rolconnlimit
FROM pg_roles
WHERE rolconnlimit >= 0 AND rolcanlogin AND NOT rolsuper
UNION ALL
SELECT '', datname::text, datconnlimit
FROM pg_database
WHERE datconnlimit >= 0
ORDER BY 1, 2
LIMIT 10000
