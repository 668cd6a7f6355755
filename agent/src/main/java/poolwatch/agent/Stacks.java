package poolwatch.agent;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Reads the application's own frames. That takes tens of microseconds under Spring, so it has an
 * allowance.
 */
final class Stacks {
    private static final int MAX_SITES = 16;

    /** Reading may take one part in SHARE of a core, and BURST nanoseconds at a time. */
    private static final long SHARE = 25, BURST = 20_000_000;

    private static final List<String> LIBRARIES =
            List.of(
                    "java.",
                    "javax.",
                    "jakarta.",
                    "jdk.",
                    "sun.",
                    "com.sun.",
                    "kotlin.",
                    "kotlinx.",
                    "scala.",
                    "poolwatch.agent.",
                    "com.zaxxer.",
                    "com.alibaba.druid.",
                    "com.baomidou.",
                    "com.p6spy.",
                    "net.ttddyy.",
                    "com.querydsl.",
                    "org.hibernate.",
                    "org.mybatis.",
                    "org.jooq.",
                    "org.jdbi.",
                    "org.jetbrains.exposed.",
                    "org.flywaydb.",
                    "liquibase.",
                    "org.quartz.",
                    "org.springframework.",
                    "org.aspectj.",
                    "org.apache.",
                    "org.eclipse.",
                    "io.undertow.",
                    "org.jboss.",
                    "org.xnio.",
                    "io.netty.",
                    "reactor.",
                    "io.micrometer.",
                    "io.opentelemetry.",
                    "io.github.resilience4j.",
                    "com.fasterxml.",
                    "tools.jackson.");

    /** The class as the JVM names it, less what a proxy adds; or "" for a library's. */
    private static final ClassValue<String> OWN_NAME =
            new ClassValue<>() {
                @Override
                protected String computeValue(Class<?> type) {
                    String name = type.getName();
                    boolean own =
                            LIBRARIES.stream().noneMatch(name::startsWith)
                                    && !name.contains("FastClass")
                                    && !name.contains("$Proxy");
                    return own
                            ? name.replaceAll("\\$(\\$|HibernateProxy).*", "").replace('.', '/')
                            : "";
                }
            };

    private static final StackWalker WALKER =
            StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    /** When the time spent so far will have been earned. */
    private static final AtomicLong PAID_AT = new AtomicLong(System.nanoTime());

    private Stacks() {}

    static boolean affordable(long now) {
        return PAID_AT.get() - now < BURST * SHARE;
    }

    /**
     * A proxy's frame stays: a transaction takes its connection before the method itself is called.
     */
    static List<Feed.Site> read(long now) {
        List<Feed.Site> sites =
                WALKER.walk(
                        frames ->
                                frames.filter(
                                                frame ->
                                                        !OWN_NAME.get(frame.getDeclaringClass())
                                                                .isEmpty())
                                        .limit(MAX_SITES)
                                        .map(Stacks::siteOf)
                                        .toList());
        // A thread that was paused meanwhile has not spent that time.
        long cost = Math.min(System.nanoTime() - now, 500_000) * SHARE;
        PAID_AT.updateAndGet(
                paid -> Math.min(Math.max(paid - now, 0) + cost, 2 * BURST * SHARE) + now);
        return sites;
    }

    private static Feed.Site siteOf(StackWalker.StackFrame frame) {
        String type = OWN_NAME.get(frame.getDeclaringClass());
        int line = Math.max(0, frame.getLineNumber());
        return new Feed.Site(
                type + "." + frame.getMethodName(), line == 0 ? null : frame.getFileName(), line);
    }
}
