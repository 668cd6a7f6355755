import com.alibaba.druid.pool.DruidDataSource;
import com.alibaba.druid.pool.DruidDataSourceFactory;
import com.sun.net.httpserver.HttpServer;
import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;

import java.io.StringReader;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Properties;
import java.util.concurrent.Executors;
import java.util.function.Function;

import javax.sql.DataSource;

/**
 * Takes "hikari" or "druid" and that pool's properties. It runs the SQL that is posted to /use, and
 * times n queries at /time?n.
 */
public final class Subject {
    private static DataSource pool;

    private Subject() {}

    public static void main(String[] args) throws Exception {
        Properties properties = new Properties();
        properties.load(new StringReader(args[1]));
        pool =
                args[0].equals("druid")
                        ? DruidDataSourceFactory.createDataSource(properties)
                        : new HikariDataSource(new HikariConfig(properties));
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.setExecutor(Executors.newCachedThreadPool());
        server.createContext(
                "/",
                exchange -> {
                    String answer = "done";
                    int status = 200;
                    try {
                        switch (exchange.getRequestURI().getPath()) {
                            case "/use" ->
                                    use(
                                            new String(
                                                    exchange.getRequestBody().readAllBytes(),
                                                    StandardCharsets.UTF_8));
                            case "/time" ->
                                    answer =
                                            timeFromDeepDown(
                                                            Integer.parseInt(
                                                                    exchange.getRequestURI()
                                                                            .getQuery()))
                                                    .toString();
                            case "/restart" -> ((DruidDataSource) pool).restart();
                            default -> ((AutoCloseable) pool).close();
                        }
                    } catch (Exception failure) {
                        answer = failure.toString();
                        status = 500;
                    }
                    byte[] body = answer.getBytes(StandardCharsets.UTF_8);
                    exchange.sendResponseHeaders(status, body.length);
                    exchange.getResponseBody().write(body);
                    exchange.close();
                });
        server.start();
        System.out.println("started on port " + server.getAddress().getPort());
    }

    private static void use(String sql) throws SQLException {
        try (Connection connection = pool.getConnection();
                PreparedStatement statement = connection.prepareStatement(sql)) {
            if (statement.execute()) {
                try (ResultSet rows = statement.getResultSet()) {
                    rows.next();
                }
            }
        }
    }

    /** The frames between are a library's, as under Spring, so the agent has to walk them all. */
    private static Long timeFromDeepDown(int queries) {
        Function<Integer, Long> call = Subject::time;
        for (int depth = 0; depth < 100; depth++) {
            call = call.andThen(Function.identity());
        }
        return call.apply(queries);
    }

    private static long time(int queries) {
        long began = System.nanoTime();
        try {
            for (int i = 0; i < queries; i++) {
                use("SELECT 1");
            }
        } catch (SQLException failure) {
            throw new IllegalStateException(failure);
        }
        return System.nanoTime() - began;
    }
}
