package poolwatch.agent;

/** Follows a count through a frame. */
final class Level {
    private int last;
    private int low;
    private int high;
    private long began = System.nanoTime();
    private long changed = began;
    private double area;

    void set(long now, int n) {
        if (now - changed > 0) {
            area += (double) last * (now - changed);
            changed = now;
        }
        last = n;
        low = Math.min(low, n);
        high = Math.max(high, n);
    }

    Feed.Gauge cut(long now) {
        set(now, last);
        Feed.Gauge gauge =
                new Feed.Gauge(
                        last,
                        low,
                        high,
                        changed == began ? last : (float) (area / (changed - began)));
        low = last;
        high = last;
        began = changed;
        area = 0;
        return gauge;
    }
}
