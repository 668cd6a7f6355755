package poolwatch.agent;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Lists a pool's callers by path. */
final class Callers {
    private static final int MAX_WAITERS = 256;

    private Callers() {}

    /**
     * Takes each list oldest first. It thins out a long queue evenly, and keeps each path's oldest.
     */
    static Feed.Callers of(List<Hold> holders, List<Hold> queue) {
        int stride = (queue.size() + MAX_WAITERS - 1) / MAX_WAITERS;
        Set<Profiler.Path> seen = new HashSet<>();
        List<Hold> listed = new ArrayList<>();
        for (int place = 0; place < queue.size(); place++) {
            if (seen.add(queue.get(place).path) || place % stride == 0) {
                listed.add(queue.get(place));
            }
        }
        long now = System.nanoTime();
        return new Feed.Callers(
                Instant.now().toString(), groups(holders, now), groups(listed, now));
    }

    private static List<Feed.Group> groups(List<Hold> holds, long now) {
        Map<Profiler.Path, Feed.Group> groups = new LinkedHashMap<>();
        for (Hold hold : holds) {
            Feed.Path name = hold.path.name;
            groups.putIfAbsent(
                    hold.path, new Feed.Group(name.route(), name.stack(), new ArrayList<>()));
            groups.get(hold.path).calls().add(hold.call(now));
        }
        return List.copyOf(groups.values());
    }
}
