-- A user may have an account for each of several hosts, and which one a pool has is not known.
-- So it has the most that any allows; 0 leaves that to the server's limit, and MariaDB's -1 locks it out.
SELECT CONVERT(user USING utf8mb4), MAX(IF(max_user_connections = 0, @@global.max_user_connections, GREATEST(max_user_connections, 0)))
FROM mysql.user
WHERE user <> ''
GROUP BY user
HAVING MAX(max_user_connections <> 0) AND (@@global.max_user_connections > 0 OR MIN(max_user_connections <> 0))
ORDER BY 1
LIMIT 10000
