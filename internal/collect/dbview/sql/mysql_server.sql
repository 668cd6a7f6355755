SELECT CONCAT(IF(VERSION() LIKE '%MariaDB%', 'MariaDB ', 'MySQL '), SUBSTRING_INDEX(VERSION(), '-', 1)),
       @@global.read_only NOT IN ('0', 'OFF'),
       @@global.performance_schema, @@global.max_connections,
       GREATEST(@@global.max_user_connections, 0), GREATEST(@@session.max_user_connections, 0),
       @@global.wait_timeout, @@global.innodb_lock_wait_timeout
