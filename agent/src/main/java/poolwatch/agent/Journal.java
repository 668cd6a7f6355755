package poolwatch.agent;

import java.util.ArrayDeque;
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

    /**
     * The cuts after from, up to and including to. The reader has the names of those after
     * namedSince.
     */
    record Wanted(long from, long to, long namedSince, boolean coarse) {}

    /** Describes the pool, with what some cuts brought. */
    Feed.Pool read(Pool pool, Feed.Settings settings, Wanted wanted) {
        List<Entry> news = between(wanted.from(), wanted.to());
        Feed.Names names = new Feed.Names(new HashMap<>(), new HashMap<>());
        for (Entry entry : news) {
            names.paths().putAll(entry.names().paths());
            names.statements().putAll(entry.names().statements());
        }
        for (Entry told : between(wanted.namedSince(), wanted.from())) {
            names.paths().keySet().removeAll(told.names().paths().keySet());
            names.statements().keySet().removeAll(told.names().statements().keySet());
        }
        List<Feed.Profile> profiles = news.stream().map(Entry::profile).toList();
        return new Feed.Pool(
                pool.name,
                pool.library().driver(),
                Feed.ALL_FACTS,
                settings,
                pool.endpoint(),
                pool.callers(),
                pool.conns(),
                tally.counts.totals(),
                news.stream().map(Entry::frame).toList(),
                news.stream().flatMap(entry -> entry.events().stream()).toList(),
                wanted.coarse() ? Seconds.of(profiles) : profiles,
                names);
    }

    private List<Entry> between(long from, long to) {
        return entries.stream().filter(entry -> entry.tick() > from && entry.tick() <= to).toList();
    }
}
