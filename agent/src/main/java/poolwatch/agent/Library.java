package poolwatch.agent;

import java.sql.Connection;

/** One pool, in its library's own terms. */
interface Library {
    static Library of(Object pool) throws ReflectiveOperationException {
        return pool.getClass().getName().startsWith("com.zaxxer.")
                ? new Hikari(pool, Members.field(pool, "config"))
                : new Druid(pool);
    }

    String driver();

    String name() throws ReflectiveOperationException;

    String role() throws ReflectiveOperationException;

    boolean autoCommits() throws ReflectiveOperationException;

    Feed.Settings settings() throws ReflectiveOperationException;

    /** Returns the driver's connection, given what the pool's dial returned. */
    Connection dialled(Object result) throws ReflectiveOperationException;

    /** Returns the same, given what the pool hands to a caller. */
    Object inside(Object pooled) throws ReflectiveOperationException;

    /**
     * Returns what is under any filters of the pool's. Only a connection's holder may go through
     * those.
     */
    default Connection unfiltered(Connection dialled) throws ReflectiveOperationException {
        return dialled;
    }

    /** Reports whether a pool that was closed is open again. */
    default boolean restarted() throws ReflectiveOperationException {
        return false;
    }

    void setMinIdle(int connections) throws ReflectiveOperationException;

    /**
     * Starts to open what the minimum lacks, which it would otherwise do late or never. It may
     * block.
     */
    void fill(int connections) throws ReflectiveOperationException;
}
