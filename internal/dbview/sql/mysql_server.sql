SELECT CONCAT(IF(VERSION() LIKE '%MariaDB%', 'MariaDB ', 'MySQL '), SUBSTRING_INDEX(VERSION(), '-', 1)),
       @@global.read_only NOT IN ('0', 'OFF'),
       @@global.max_connections, @@global.wait_timeout, @@global.innodb_lock_wait_timeout
