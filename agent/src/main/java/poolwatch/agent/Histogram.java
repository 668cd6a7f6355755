package poolwatch.agent;

import java.io.ByteArrayOutputStream;
import java.util.Base64;

/** Collects durations in the feed's bins. */
final class Histogram {
    private static final long FLOOR = 5_000;
    private static final double LOG_RATIO = Math.log(1.04 / 0.96) * 10 * Math.log(2) / 7;

    private final long[] bins = new long[256];
    long count;
    long sum;
    long max;

    private static int binOf(long nanos) {
        return nanos <= FLOOR
                ? 0
                : Math.min(255, 1 + (int) (Math.log((double) nanos / FLOOR) / LOG_RATIO));
    }

    void add(long nanos) {
        nanos = Math.max(0, nanos);
        count++;
        sum += nanos;
        max = Math.max(max, nanos);
        bins[binOf(nanos)]++;
    }

    void add(Histogram more) {
        count += more.count;
        sum += more.sum;
        max = Math.max(max, more.max);
        for (int i = 0; i < bins.length; i++) {
            bins[i] += more.bins[i];
        }
    }

    /** Counts the values beyond a limit, to within a bin. */
    long above(long nanos) {
        long above = 0;
        for (int i = binOf(nanos) + 1; i < bins.length; i++) {
            above += bins[i];
        }
        return above;
    }

    Feed.Sketch sketch() {
        if (count == 0) {
            return null;
        }
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        for (int i = 0; i < bins.length; i++) {
            long n = bins[i];
            if (n > 0) {
                packed.write(i);
                for (; n >= 0x80; n >>>= 7) {
                    packed.write((int) (n | 0x80));
                }
                packed.write((int) n);
            }
        }
        return new Feed.Sketch(
                count, sum, max, Base64.getEncoder().encodeToString(packed.toByteArray()));
    }
}
