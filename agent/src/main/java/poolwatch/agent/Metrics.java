package poolwatch.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A page in Prometheus's text format. Its families' types and help, and the buckets, are generated
 * from the Go probes' own.
 */
final class Metrics {
    private static final String PREFIX = "poolwatch_pool_";

    private final Map<String, String> headers = new LinkedHashMap<>();
    private final Map<String, StringBuilder> families = new LinkedHashMap<>();
    private String[] buckets;

    Metrics() throws IOException {
        try (InputStream file = Metrics.class.getResourceAsStream("metrics.txt")) {
            for (String line : new String(file.readAllBytes(), UTF_8).split("\n")) {
                String[] words = line.split(" ");
                if (line.startsWith("# HELP ") || line.startsWith("# TYPE ")) {
                    headers.merge(words[2], line + "\n", String::concat);
                } else if (words[0].equals("buckets")) {
                    buckets = words[1].split(",");
                }
            }
        }
    }

    /** Writes the series of one pool. */
    final class Writer {
        private final String pool;

        private Writer(String pool) {
            this.pool = pool;
        }

        /** Takes further labels as name, value, name, value. */
        void value(String family, double value, String... labels) {
            line(family, "", value, labels);
        }

        void seconds(String family, long nanos, String... labels) {
            value(family, nanos / 1e9, labels);
        }

        void histogram(String family, Histogram histogram) {
            for (String bound : buckets) {
                line(
                        family,
                        "_bucket",
                        histogram.count
                                - histogram.above(
                                        new BigDecimal(bound).movePointRight(9).longValue()),
                        "le",
                        bound);
            }
            line(family, "_bucket", histogram.count, "le", "+Inf");
            line(family, "_sum", histogram.sum / 1e9);
            line(family, "_count", histogram.count);
        }

        private void line(String family, String suffix, double value, String... labels) {
            StringBuilder text =
                    families.computeIfAbsent(
                            family, name -> new StringBuilder(headers.get(PREFIX + name)));
            text.append(PREFIX).append(family).append(suffix).append('{').append(pool);
            for (int i = 0; i < labels.length; i += 2) {
                text.append(',').append(label(labels[i], labels[i + 1]));
            }
            text.append("} ").append(value).append('\n');
        }
    }

    Writer of(String service, String instance, String pool) {
        return new Writer(
                String.join(
                        ",",
                        label("service_name", service),
                        label("service_instance", instance),
                        label("pool", pool)));
    }

    private static String label(String name, String value) {
        return name
                + "=\""
                + (value == null ? "" : value)
                        .replace("\\", "\\\\")
                        .replace("\"", "\\\"")
                        .replace("\n", "\\n")
                + '"';
    }

    String text() {
        return String.join("", families.values());
    }
}
