package poolwatch.agent;

import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Merges profiles into seconds, for the dashboard of a large fleet. They are most of a feed. */
final class Seconds {
    private record Key(long path, long statement, String doing) {}

    private Seconds() {}

    static List<Feed.Profile> of(List<Feed.Profile> profiles) {
        return profiles.stream()
                .collect(
                        Collectors.groupingBy(
                                Seconds::second, LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(Seconds::merged)
                .toList();
    }

    private static long second(Feed.Profile profile) {
        return Instant.parse(profile.end()).minusNanos(1).getEpochSecond();
    }

    private static Feed.Profile merged(List<Feed.Profile> profiles) {
        long span = profiles.stream().mapToLong(Feed.Profile::span).sum();
        Map<Key, Float> sums = new HashMap<>();
        Map<Long, Feed.Use> uses = new TreeMap<>();
        for (Feed.Profile profile : profiles) {
            float weight = (float) profile.span() / span;
            for (Feed.Row row : profile.rows()) {
                sums.merge(
                        new Key(row.path(), row.statement(), row.doing()),
                        row.n() * weight,
                        Float::sum);
            }
            for (Feed.Use use : profile.paths()) {
                Feed.Use sum =
                        uses.getOrDefault(use.path(), new Feed.Use(use.path(), 0, 0, 0, 0, 0));
                uses.put(use.path(), plus(sum, use, weight));
            }
        }
        List<Feed.Row> rows =
                sums.entrySet().stream()
                        .map(sum -> row(sum.getKey(), sum.getValue()))
                        .sorted(Comparator.comparing(Feed.Row::n).reversed())
                        .toList();
        long roundTrip =
                profiles.stream()
                        .mapToLong(Feed.Profile::roundTrip)
                        .filter(trip -> trip > 0)
                        .min()
                        .orElse(0);
        String end = profiles.get(profiles.size() - 1).end();
        return new Feed.Profile(end, span, rows, List.copyOf(uses.values()), roundTrip);
    }

    private static Feed.Row row(Key key, float connections) {
        return new Feed.Row(key.path(), key.statement(), key.doing(), connections);
    }

    private static Feed.Use plus(Feed.Use sum, Feed.Use next, float weight) {
        return new Feed.Use(
                sum.path(),
                sum.attempts() + next.attempts(),
                sum.released() + next.released(),
                sum.hold() + next.hold(),
                Math.max(sum.longest(), next.longest()),
                sum.waiting() + next.waiting() * weight);
    }
}
