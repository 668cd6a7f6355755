import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.metrics.IMetricsTracker;
import com.zaxxer.hikari.metrics.PoolStats;
import com.zaxxer.hikari.util.DriverDataSource;

import java.io.IOException;
import java.io.StringReader;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Properties;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

import javax.sql.DataSource;

/**
 * A service with one HikariCP pool, whose figures it serves at /metrics as Micrometer does.
 *
 * <p>Its arguments are the milliseconds that a dial takes, a query, and HikariCP's properties. It
 * prints its port, and ends with its standard input. /traffic?RATE,LEAK sends RATE callers a second
 * from then on, of whom one in LEAK keeps its connection.
 */
public class Shop implements IMetricsTracker {
    private final Timer waits = new Timer(), holds = new Timer(), dials = new Timer();
    private final AtomicLong timeouts = new AtomicLong();
    private volatile PoolStats stats;
    private volatile int rate, leak;
    private HikariDataSource pool;

    public static void main(String[] args) throws Exception {
        Shop shop = new Shop();
        shop.open(Long.parseLong(args[0]), args[2]);
        new Thread(() -> shop.sendCallers(args[1])).start();

        HttpServer server =
                HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/metrics", exchange -> answer(exchange, shop.page()));
        server.createContext(
                "/traffic",
                exchange -> {
                    String[] values = exchange.getRequestURI().getQuery().split(",");
                    shop.leak = Integer.parseInt(values[1]);
                    shop.rate = Integer.parseInt(values[0]);
                    answer(exchange, "ok");
                });
        server.start();
        System.out.println(server.getAddress().getPort());
        System.in.read();
        Runtime.getRuntime().halt(0);
    }

    private void open(long dialMillis, String settings) throws Exception {
        Properties properties = new Properties();
        properties.load(new StringReader(settings));
        HikariConfig config = new HikariConfig(properties);
        DataSource direct =
                new DriverDataSource(config.getJdbcUrl(), null, new Properties(), null, null);
        InvocationHandler distant =
                (self, method, args) -> {
                    if (method.getName().equals("getConnection")) {
                        Thread.sleep(dialMillis);
                    }
                    return method.invoke(direct, args);
                };
        config.setDataSource(
                (DataSource)
                        Proxy.newProxyInstance(
                                getClass().getClassLoader(),
                                new Class<?>[] {DataSource.class},
                                distant));
        config.setJdbcUrl(null);
        config.setMetricsTrackerFactory(
                (name, poolStats) -> {
                    stats = poolStats;
                    return this;
                });
        pool = new HikariDataSource(config);
        while (pool.getHikariPoolMXBean().getTotalConnections() < pool.getMinimumIdle()) {
            Thread.sleep(10);
        }
    }

    private void sendCallers(String query) {
        ExecutorService callers = Executors.newCachedThreadPool();
        long due = System.nanoTime();
        for (long n = 1; ; n++) {
            int now = rate, every = leak;
            due += now == 0 ? 10_000_000 : 1_000_000_000 / now;
            LockSupport.parkNanos(due - System.nanoTime());
            if (now > 0) {
                boolean leaks = every > 0 && n % every == 0;
                callers.execute(() -> call(query, leaks));
            }
        }
    }

    private void call(String query, boolean leaks) {
        try {
            Connection connection = pool.getConnection();
            try (Statement statement = connection.createStatement()) {
                statement.execute(query);
            } finally {
                if (!leaks) {
                    connection.close();
                }
            }
        } catch (SQLException e) {
            // The pool has counted it.
        }
    }

    private String page() {
        return line("", stats.getTotalConnections())
                + line("_idle", stats.getIdleConnections())
                + line("_active", stats.getActiveConnections())
                + line("_pending", stats.getPendingThreads())
                + line("_max", pool.getMaximumPoolSize())
                + line("_min", pool.getMinimumIdle())
                + line("_timeout_total", timeouts.get())
                + waits.lines("_acquire")
                + holds.lines("_usage")
                + dials.lines("_creation");
    }

    private static String line(String name, double value) {
        return "hikaricp_connections" + name + "{pool=\"orders\",} " + value + "\n";
    }

    private static void answer(HttpExchange exchange, String text) throws IOException {
        exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4");
        exchange.sendResponseHeaders(200, text.length());
        exchange.getResponseBody().write(text.getBytes());
        exchange.close();
    }

    @Override
    public void recordConnectionAcquiredNanos(long nanos) {
        waits.add(nanos / 1e9);
    }

    @Override
    public void recordConnectionUsageMillis(long millis) {
        holds.add(millis / 1e3);
    }

    @Override
    public void recordConnectionCreatedMillis(long millis) {
        dials.add(millis / 1e3);
    }

    @Override
    public void recordConnectionTimeout() {
        timeouts.incrementAndGet();
    }

    /** Micrometer's maximum lasts about two minutes, which is longer than any test. */
    private static class Timer {
        private double count, sum, max;

        synchronized void add(double seconds) {
            count++;
            sum += seconds;
            max = Math.max(max, seconds);
        }

        synchronized String lines(String name) {
            return line(name + "_seconds_count", count)
                    + line(name + "_seconds_sum", sum)
                    + line(name + "_seconds_max", max);
        }
    }
}
