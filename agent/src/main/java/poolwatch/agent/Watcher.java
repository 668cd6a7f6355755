package poolwatch.agent;

import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;

/** Has this JVM's pools, cuts their frames, and makes the feed of them. */
final class Watcher {
    /** Far above real use. It stops a service that makes a pool for each request. */
    private static final int MAX_POOLS = 256;

    /** For how many cuts a closed pool stays, so that its last frames are read. */
    private static final int LINGER = 20;

    /** One answer has at most half a minute of frames. */
    private static final int PAGE = 120;

    /**
     * After so many cuts a reader gets the same path or statement again, in case it has lost it.
     */
    private static final int NAMES = 24;

    private static final int COARSE_NAMES = 4 * NAMES;

    /** About twenty times a second, and out of step with timers of round lengths. */
    private static final long SAMPLE_EVERY = 47_000_000;

    private final Options options;
    private final Instant started = Instant.now();

    /** Tells this JVM's cursors from those of one before a restart. */
    private final String run = Long.toString(started.toEpochMilli(), 36) + "-";

    private final List<Pool> pools = new CopyOnWriteArrayList<>();
    final Controls controls;
    private long tick;

    /** The last cut that completed a second. */
    private long secondTick;

    Watcher(Options options) {
        this.options = options;
        controls = new Controls(options.service(), pools);
    }

    void start() {
        Agent.thread("frames", this::cutFrames).start();
        Agent.thread(
                        "samples",
                        () -> {
                            for (; Agent.isOn(); LockSupport.parkNanos(SAMPLE_EVERY)) {
                                pools.forEach(Pool::sample);
                            }
                        })
                .start();
        Agent.thread(
                        "controls",
                        () -> {
                            for (; Agent.isOn(); LockSupport.parkNanos(Feed.FRAME)) {
                                controls.keep();
                            }
                        })
                .start();
    }

    /**
     * Returns null once there are too many. A pool carries on the figures of a closed one of its
     * name.
     */
    Pool join(Tagged tagged) throws ReflectiveOperationException {
        Library library = Library.of(tagged);
        Target.loadAllBeside(tagged.getClass());
        String wanted = Objects.requireNonNullElse(library.name(), library.driver());
        synchronized (pools) {
            if (tagged.poolwatchTag() instanceof Pool joined && !joined.stopped) {
                return joined;
            }
            Pool pool = named(wanted);
            String name = wanted;
            for (int n = 2; pool != null && !pool.stopped; n++) {
                name = wanted + "-" + n;
                pool = named(name);
            }
            if (pool == null && pools.size() >= MAX_POOLS) {
                return null;
            }
            Pool joined = pool == null ? new Pool(name) : pool;
            joined.follow(library);
            if (pool == null) {
                pools.add(joined);
            }
            tagged.poolwatchTag(joined);
            return joined;
        }
    }

    private Pool named(String name) {
        return pools.stream().filter(pool -> pool.name.equals(name)).findAny().orElse(null);
    }

    /**
     * Cuts on every multiple of the frame's length by the wall clock. Lag is by the monotonic one,
     * so that a step of the other is no pause.
     */
    private void cutFrames() {
        long frameMillis = Feed.FRAME / 1_000_000;
        for (long last = 0; Agent.isOn(); ) {
            long wall = System.currentTimeMillis();
            long end = wall - wall % frameMillis + frameMillis;
            end += end == last ? frameMillis : 0;
            long due = System.nanoTime() + (end - wall) * 1_000_000;
            while (due - System.nanoTime() > 0) {
                LockSupport.parkNanos(due - System.nanoTime());
            }
            long lag = System.nanoTime() - due;
            long skipped = lag / Feed.FRAME;
            last = end + skipped * frameMillis;
            try {
                cut(Instant.ofEpochMilli(last), (1 + skipped) * Feed.FRAME, lag);
            } catch (ReflectiveOperationException failure) {
                Agent.fail(failure);
            }
        }
    }

    private synchronized void cut(Instant end, long span, long lag)
            throws ReflectiveOperationException {
        tick++;
        if (end.getNano() < span) {
            secondTick = tick;
        }
        for (Pool pool : pools) {
            pool.journal.add(tick, pool.cut(end.toString(), span, lag));
            pool.journal.closedFor = pool.stopped ? pool.journal.closedFor + 1 : 0;
        }
        synchronized (pools) {
            pools.removeIf(pool -> pool.stopped && pool.journal.closedFor > LINGER);
        }
    }

    /**
     * Returns the news after a cursor, or the oldest that is kept. Coarse, it has whole seconds.
     */
    synchronized Feed feed(String cursor, boolean coarse) {
        long seen =
                cursor.matches(run + "\\d{1,18}")
                        ? Long.parseLong(cursor.substring(run.length()))
                        : 0;
        long from = Math.max(seen <= tick ? seen : 0, tick - Journal.FRAMES);
        long latest = coarse ? Math.max(from, secondTick) : tick;
        long to = Math.min(latest, from + PAGE);
        long namedSince = from == seen ? from - from % (coarse ? COARSE_NAMES : NAMES) : from;
        Journal.Wanted wanted = new Journal.Wanted(from, to, namedSince, coarse);
        List<Feed.Pool> news =
                pools.stream()
                        .map(pool -> pool.journal.read(pool, controls.ownSettings(pool), wanted))
                        .toList();
        return new Feed(
                Feed.VERSION,
                options.service(),
                options.instance(),
                options.version(),
                started.toString(),
                Instant.now().toString(),
                run + to,
                to < latest,
                news,
                !options.controlToken().isEmpty(),
                controls.acks());
    }

    synchronized String metrics() throws IOException {
        Metrics page = new Metrics();
        for (Pool pool : pools) {
            pool.journal.tally.write(
                    page.of(options.service(), options.instance(), pool.name),
                    pool,
                    controls.ownSettings(pool));
        }
        return page.text();
    }
}
