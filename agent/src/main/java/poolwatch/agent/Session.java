package poolwatch.agent;

import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where a connection leads, and the server's number for it, as far as its driver knows without
 * asking.
 */
record Session(Feed.Endpoint endpoint, long id) {
    private record Getter(String type, String method) {}

    private static final List<Getter> IDS =
            List.of(
                    new Getter("org.postgresql.PGConnection", "getBackendPID"),
                    new Getter("com.mysql.cj.MysqlConnection", "getId"),
                    new Getter("org.mariadb.jdbc.Connection", "getThreadId"));

    /** It takes no URL that may have a password in the place of a host or a database. */
    private static final Pattern URL =
            Pattern.compile(
                    "jdbc:[\\w:-]*://([\\w.-]+|\\[[\\p{XDigit}:]+])(?::(\\d+))?(?:,[\\w.:,-]*)?(?:/([\\w$.-]*))?(?:\\?.*)?");

    static Session of(Connection connection, String role) {
        String url;
        try {
            url = String.valueOf(connection.getMetaData().getURL());
        } catch (SQLException | RuntimeException untold) {
            url = "";
        }
        boolean postgres = url.matches("jdbc:([\\w-]+:)*postgresql:.*"),
                mysql = url.matches("jdbc:([\\w-]+:)*(mysql|mariadb):.*");
        String kind = postgres ? "postgres" : mysql ? "mysql" : null;
        Matcher parts = URL.matcher(url);
        if (kind == null || !parts.matches()) {
            return new Session(new Feed.Endpoint(kind, null, null, role), idOf(connection));
        }
        String port = parts.group(2) != null ? parts.group(2) : postgres ? "5432" : "3306";
        return new Session(
                new Feed.Endpoint(kind, parts.group(1) + ":" + port, parts.group(3), role),
                idOf(connection));
    }

    private static long idOf(Connection connection) {
        for (Getter getter : IDS) {
            try {
                Class<?> type =
                        Class.forName(getter.type(), false, connection.getClass().getClassLoader());
                return ((Number) type.getMethod(getter.method()).invoke(connection.unwrap(type)))
                                .longValue()
                        & 0xffffffffL;
            } catch (ReflectiveOperationException | SQLException | RuntimeException anotherDriver) {
                continue;
            }
        }
        return 0;
    }

    /**
     * Returns the feed's code for a failure. Those of MySQL's that the dashboard reasons about get
     * PostgreSQL's.
     */
    String codeOf(Throwable failure) {
        if (!(failure instanceof SQLException said)) {
            return "other";
        }
        String state = String.valueOf(said.getSQLState());
        String known =
                "postgres".equals(endpoint.kind())
                        ? null
                        : switch (said.getErrorCode()) {
                            case 1040, 1203, 1226 -> "53300";
                            case 1044, 1045, 3118, 4151 -> "28000";
                            case 1290, 1792, 1836 -> "25006";
                            default -> null;
                        };
        if (known != null) {
            return known;
        } else if (state.startsWith("08")) {
            return said.getCause() instanceof SocketTimeoutException ? "timeout" : "network";
        }
        return state.matches("\\w{5}") ? state : "other";
    }
}
