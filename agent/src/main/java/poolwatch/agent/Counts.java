package poolwatch.agent;

import java.util.LinkedHashMap;
import java.util.Map;

/** What a pool has counted: in one frame, or since it started. */
final class Counts {
    private static final int MAX_CODES = 16;

    long attempts;
    long acquired;
    long timeouts;
    long dialsFailed;
    final long[] opened = new long[Feed.Open.values().length];
    final long[] closed = new long[Feed.Close.values().length];
    final Map<String, Long> errors = new LinkedHashMap<>();
    final Histogram waits = new Histogram();
    final Histogram queueWait = new Histogram();
    final Histogram dialWait = new Histogram();
    final Histogram hold = new Histogram();
    final Histogram dial = new Histogram();

    void error(String code, long n) {
        errors.merge(
                errors.size() < MAX_CODES || errors.containsKey(code) ? code : "other",
                n,
                Long::sum);
    }

    void add(Counts more) {
        attempts += more.attempts;
        acquired += more.acquired;
        timeouts += more.timeouts;
        dialsFailed += more.dialsFailed;
        for (int i = 0; i < opened.length; i++) {
            opened[i] += more.opened[i];
        }
        for (int i = 0; i < closed.length; i++) {
            closed[i] += more.closed[i];
        }
        more.errors.forEach(this::error);
        waits.add(more.waits);
        queueWait.add(more.queueWait);
        dialWait.add(more.dialWait);
        hold.add(more.hold);
        dial.add(more.dial);
    }

    Feed.Totals totals() {
        return new Feed.Totals(attempts, timeouts, dialsFailed, opened.clone(), closed.clone());
    }
}
