package shop;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;

/**
 * Has the server sleep through each statement, so that the shop needs connections and not
 * processors.
 */
@Component
class Database {
    private final JdbcTemplate jdbc;
    private final String sleep;

    Database(JdbcTemplate jdbc, @Value("${spring.datasource.url}") String url) {
        this.jdbc = jdbc;
        this.sleep = url.startsWith("jdbc:postgresql:") ? "pg_sleep" : "sleep";
    }

    void query(String what, double seconds) {
        jdbc.queryForList("select " + sleep + "(?) as " + what, seconds);
    }
}
