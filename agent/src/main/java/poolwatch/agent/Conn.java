package poolwatch.agent;

import java.sql.Connection;

/** A connection that is open. Its pool's monitor guards it. */
final class Conn {
    /** The driver's own. */
    Connection driver;

    long id;
    long pid;
    long opened;
    long dial;
    long uses;
    Hold holder;

    /** When it was last given back. */
    long freed;

    /** For how long it had been idle when it was last taken. */
    long idleFor;

    /** Why it will be closed, once that is likely. */
    Feed.Close fate = Feed.Close.UNKNOWN;

    /** What the server said as it ended it. */
    String code;

    /** Takes the library's reason for closing it, and works one out if that is unknown. */
    Feed.Close reasonFor(Feed.Close given, boolean poolStopped, Feed.Settings settings, long now) {
        // Druid starts its clocks in the middle of a dial.
        boolean old = settings.maxLifetime() > 0 && now - opened + dial >= settings.maxLifetime();
        boolean idle = settings.idleTimeout() > 0 && now - freed + dial >= settings.idleTimeout();
        if (fate != Feed.Close.UNKNOWN) {
            return fate;
        } else if (given != Feed.Close.UNKNOWN) {
            return given;
        } else if (poolStopped) {
            return Feed.Close.POOL_CLOSED;
        } else if (old) {
            return Feed.Close.LIFETIME;
        } else if (holder != null) {
            return Feed.Close.BROKEN;
        }
        return idle ? Feed.Close.IDLE : Feed.Close.FAILED_PING;
    }
}
