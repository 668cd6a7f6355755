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

    void setMinIdle(int connections) throws ReflectiveOperationException;

    /**
     * Starts to open what the minimum lacks, which it would otherwise do late or never. It may
     * block.
     */
    void fill(int connections) throws ReflectiveOperationException;
}
