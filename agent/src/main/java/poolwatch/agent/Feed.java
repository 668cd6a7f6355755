package poolwatch.agent;

import com.google.gson.annotations.SerializedName;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The shapes of docs/feed.md, which Gson writes as they are. Durations are nanoseconds. */
record Feed(
        int version,
        String service,
        String instance,
        String build,
        String started,
        String now,
        String cursor,
        boolean more,
        List<Pool> pools,
        boolean takesControls,
        List<Controls.Ack> controls) {
    static final int VERSION = 1;
    static final long FRAME = 250_000_000;
    static final int ALL_FACTS = (1 << 17) - 1;

    enum Open {
        UNKNOWN,
        DEMAND,
        REFILL
    }

    enum Close {
        UNKNOWN,
        LIFETIME,
        IDLE,
        CANCELLED,
        BROKEN,
        FAILED_PING,
        DIRTY,
        REJECTED,
        POOL_CLOSED
    }

    enum Doing {
        SERVER,
        IDLE_IN_TRANSACTION,
        IDLE,
        READING_ROWS
    }

    static String word(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }

    /** FNV-1a, folded to the 48 bits that every reader of JSON can take. */
    static long idOf(String text) {
        long hash = 0xcbf29ce484222325L;
        for (int i = 0; i < text.length(); i++) {
            hash = (hash ^ text.charAt(i)) * 0x100000001b3L;
        }
        return text.isEmpty() ? 0 : Math.max(1, (hash ^ hash >>> 48) & (1L << 48) - 1);
    }

    record Pool(
            String name,
            String driver,
            int facts,
            Settings settings,
            Endpoint endpoint,
            Callers callers,
            List<Conn> conns,
            Totals totals,
            List<Frame> frames,
            List<Event> events,
            List<Profile> profiles,
            Names names) {}

    record Settings(
            int max,
            int minIdle,
            long maxLifetime,
            long idleTimeout,
            long keepalive,
            long acquireTimeout) {
        Settings withMinIdle(int own) {
            return new Settings(max, own, maxLifetime, idleTimeout, keepalive, acquireTimeout);
        }
    }

    record Endpoint(String kind, String address, String database, String role) {}

    record Site(String func, String file, int line) {}

    record Path(String route, List<Site> stack) {}

    record Call(
            long age,
            long conn,
            long pid,
            boolean reading,
            boolean orphaned,
            boolean live,
            long progressed) {}

    record Group(String route, List<Site> stack, List<Call> calls) {}

    record Callers(String at, List<Group> holders, List<Group> waiters) {}

    record Conn(long id, long pid, String opened, long dial, long uses) {}

    record Totals(long attempts, long timeouts, long dialsFailed, long[] opened, long[] closed) {}

    record Gauge(int last, int min, int max, float mean) {}

    record Sketch(long n, long sum, long max, String bins) {}

    record ErrorCount(String code, long n) {}

    record Frame(
            String end,
            long span,
            long lag,
            int limit,
            Gauge total,
            Gauge idle,
            Gauge active,
            Gauge opening,
            Gauge waiters,
            long full,
            long oldestHolder,
            long attempts,
            long acquired,
            long timeouts,
            long released,
            long[] opened,
            long[] closed,
            long dialsFailed,
            List<ErrorCount> errors,
            @SerializedName("wait") Sketch waits,
            Sketch queueWait,
            Sketch dialWait,
            Sketch waiting,
            Sketch hold,
            Sketch dial) {}

    record Event(
            String at,
            String kind,
            long conn,
            long pid,
            int open,
            int close,
            long dial,
            long age,
            long idleFor,
            long uses,
            String code,
            String note) {}

    record Row(long path, long statement, String doing, float n) {}

    record Use(long path, long attempts, long released, long hold, long longest, float waiting) {}

    record Profile(String end, long span, List<Row> rows, List<Use> paths, long roundTrip) {}

    record Names(Map<Long, Path> paths, Map<Long, String> statements) {}
}
