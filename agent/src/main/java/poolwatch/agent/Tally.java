package poolwatch.agent;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/**
 * Adds up one pool's frames for /metrics, which the Grafana dashboards and the Prometheus rules
 * read.
 */
final class Tally {
    private static final long WAIT_BUDGET = 100_000_000;
    private static final long LONG_HOLD = 30_000_000_000L;

    /** A peak stays visible for a minute, so that no scrape can miss it. */
    private static final int PEAK_FRAMES = 240;

    /** Further routes count as "other". */
    private static final int MAX_ROUTES = 50;

    private static final class Route {
        final Map<String, Double> held = new HashMap<>();
        double waited;
        long acquires;
        long releases;
    }

    final Counts counts = new Counts();
    private final Deque<Feed.Frame> lastMinute = new ArrayDeque<>();
    private final Map<String, Route> routes = new LinkedHashMap<>();
    private long overdue;
    private long harmed;
    private long full;
    private long exhausted;
    private long harmFull;
    private long harmStrained;

    Tally() {
        // The rules read these, and increase() counts the first of each only if it starts at zero.
        List.of("25006", "28000", "28P01").forEach(code -> counts.error(code, 0));
    }

    void add(Pool.Cut cut) {
        Feed.Frame f = cut.frame();
        counts.add(cut.counts());
        lastMinute.add(f);
        if (lastMinute.size() > PEAK_FRAMES) {
            lastMinute.removeFirst();
        }
        long late = Math.max(cut.counts().waits.above(WAIT_BUDGET), f.timeouts());
        overdue = cut.waiting().above(WAIT_BUDGET);
        harmed += late;
        full += f.full();
        exhausted += f.waiters().max() > 0 || f.timeouts() > 0 ? f.full() : 0;
        boolean hurts = 100 * (late + overdue) > cut.counts().waits.count + cut.waiting().count;
        if (hurts && 4 * f.full() >= f.span()) {
            harmFull += f.span();
        } else if (hurts) {
            harmStrained += f.span();
        }
        double seconds = f.span() / 1e9;
        for (Feed.Row row : cut.profile().rows()) {
            routeOf(cut.names().paths().get(row.path()))
                    .held
                    .merge(row.doing(), row.n() * seconds, Double::sum);
        }
        for (Feed.Use use : cut.profile().paths()) {
            Route route = routeOf(cut.names().paths().get(use.path()));
            route.waited += use.waiting() * seconds;
            route.acquires += use.attempts();
            route.releases += use.released();
        }
    }

    private Route routeOf(Feed.Path path) {
        String name =
                path == null
                        ? "other"
                        : path.route().isEmpty()
                                ? path.stack().get(0).func().replaceAll(".*/", "")
                                : path.route();
        return routes.computeIfAbsent(
                routes.size() < MAX_ROUTES || routes.containsKey(name) ? name : "other",
                added -> new Route());
    }

    void write(Metrics.Writer out, Pool pool, Feed.Settings settings) {
        out.value(
                "info",
                1,
                "driver",
                pool.library().driver(),
                "server",
                pool.endpoint().address(),
                "database",
                pool.endpoint().database());
        out.value("max_connections", settings.max());
        out.value("min_connections", settings.minIdle());
        out.seconds("max_lifetime_seconds", settings.maxLifetime());
        out.value(
                "long_holders",
                pool.callers().holders().stream()
                        .flatMap(group -> group.calls().stream())
                        .filter(call -> call.age() > LONG_HOLD)
                        .count());
        if (!lastMinute.isEmpty()) {
            writeLevels(out, lastMinute.getLast());
        }
        writeCallers(out);
        writeChurn(out);
        routes.forEach(
                (name, route) -> {
                    for (Feed.Doing doing : Feed.Doing.values()) {
                        out.value(
                                "route_connection_seconds_total",
                                route.held.getOrDefault(Feed.word(doing), 0.0),
                                "route",
                                name,
                                "doing",
                                Feed.word(doing));
                    }
                    out.value("route_wait_seconds_total", route.waited, "route", name);
                    out.value("route_acquires_total", route.acquires, "route", name);
                    out.value("route_releases_total", route.releases, "route", name);
                });
    }

    private void writeLevels(Metrics.Writer out, Feed.Frame last) {
        out.value("connections", last.idle().last(), "state", "idle");
        out.value("connections", last.active().last(), "state", "active");
        out.value("connections", last.opening().last(), "state", "opening");
        out.value("waiters", last.waiters().last());
        out.value("overdue_waiters", overdue);
        out.seconds("oldest_waiter_seconds", longest(last.waiting()));
        out.seconds("oldest_holder_seconds", last.oldestHolder());
        out.value("active_peak", peak(f -> f.active().max()));
        out.value("active_floor", -peak(f -> -f.active().min()));
        out.value("waiters_peak", peak(f -> f.waiters().max()));
        out.seconds(
                "wait_peak_seconds", peak(f -> Math.max(longest(f.waits()), longest(f.waiting()))));
    }

    private long peak(ToLongFunction<Feed.Frame> of) {
        return lastMinute.stream().mapToLong(of).max().orElse(0);
    }

    private static long longest(Feed.Sketch sketch) {
        return sketch == null ? 0 : sketch.max();
    }

    private void writeCallers(Metrics.Writer out) {
        out.value("acquire_attempts_total", counts.attempts);
        out.value("acquire_timeouts_total", counts.timeouts);
        out.value("callers_total", counts.waits.count);
        out.value("harmed_callers_total", harmed);
        out.value("slow_dial_waits_total", counts.dialWait.above(WAIT_BUDGET));
        out.seconds("full_seconds_total", full);
        out.seconds("exhausted_seconds_total", exhausted);
        out.seconds("harm_seconds_total", harmFull, "state", "exhausted");
        out.seconds("harm_seconds_total", harmStrained, "state", "strained");
        out.histogram("wait_seconds", counts.waits);
        out.histogram("queue_wait_seconds", counts.queueWait);
        out.histogram("dial_wait_seconds", counts.dialWait);
        out.histogram("hold_seconds", counts.hold);
    }

    private void writeChurn(Metrics.Writer out) {
        for (Feed.Open reason : Feed.Open.values()) {
            out.value("opened_total", counts.opened[reason.ordinal()], "reason", Feed.word(reason));
        }
        for (Feed.Close reason : Feed.Close.values()) {
            out.value("closed_total", counts.closed[reason.ordinal()], "reason", Feed.word(reason));
        }
        out.value("dial_failures_total", counts.dialsFailed);
        out.histogram("dial_seconds", counts.dial);
        counts.errors.forEach((code, n) -> out.value("errors_total", n, "code", code));
    }
}
