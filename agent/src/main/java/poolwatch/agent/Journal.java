package poolwatch.agent;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;

/**
 * One pool's recent frames, each under the number of its cut, and its totals. The Watcher's monitor
 * guards it.
 */
final class Journal {
    /** Enough for a dashboard to restart without a gap. */
    static final int FRAMES = 480;

    static final long KEPT = FRAMES * Feed.FRAME;
    private static final int MAX_EVENTS = 4096;

    private record Entry(
            long tick,
            Feed.Frame frame,
            List<Feed.Event> events,
            Feed.Profile profile,
            Feed.Names names) {}

    private final Deque<Entry> entries = new ArrayDeque<>();
    private int events;
    final Tally tally = new Tally();

    /** For how many cuts the pool has been closed. */
    int closedFor;

    void add(long tick, Pool.Cut cut) {
        if (entries.size() == FRAMES) {
            events -= entries.removeFirst().events().size();
        }
        entries.add(new Entry(tick, cut.frame(), cut.events(), cut.profile(), cut.names()));
        events += cut.events().size();
        for (Entry oldest : entries) {
            if (events <= MAX_EVENTS) {
                break;
            }
            events -= oldest.events().size();
            oldest.events().clear();
        }
        tally.add(cut);
    }

    /** Describes the pool, with what the cuts after from, up to and including to, brought. */
    Feed.Pool read(Pool pool, Feed.Settings settings, long from, long to) {
        Feed.Pool news =
                new Feed.Pool(
                        pool.name,
                        pool.library().driver(),
                        Feed.ALL_FACTS,
                        settings,
                        pool.endpoint(),
                        pool.callers(),
                        pool.conns(),
                        tally.counts.totals(),
                        new ArrayList<>(),
                        new ArrayList<>(),
                        new ArrayList<>(),
                        new Feed.Names(new HashMap<>(), new HashMap<>()));
        for (Entry entry : entries) {
            if (entry.tick() > from && entry.tick() <= to) {
                news.frames().add(entry.frame());
                news.events().addAll(entry.events());
                news.profiles().add(entry.profile());
                news.names().paths().putAll(entry.names().paths());
                news.names().statements().putAll(entry.names().statements());
            }
        }
        return news;
    }
}
