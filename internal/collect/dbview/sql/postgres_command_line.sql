-- The server notes its arguments there, each in double quotes: "-c" "name=value" or "--name=value".
SELECT lower(replace(argument[1], '-', '_')), argument[2]
FROM regexp_matches(pg_read_file('postmaster.opts', 0, 65536, true),
                    '"(?:--|-c)?([\w-]+(?:timeout|read[_-]only))=([^"]*)"', 'gi') AS argument
