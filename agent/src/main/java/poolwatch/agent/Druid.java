package poolwatch.agent;

import java.lang.reflect.InvocationTargetException;
import java.sql.Connection;
import java.sql.SQLException;

/** A DruidDataSource. */
record Druid(Object pool) implements Library {
    @Override
    public String driver() {
        return "druid";
    }

    /** Its default name has a number that differs on every instance. */
    @Override
    public String name() throws ReflectiveOperationException {
        return ((String) Members.call(pool, "getName")).replaceAll("^DataSource-\\d+$", "druid");
    }

    @Override
    public String role() throws ReflectiveOperationException {
        return (String) Members.call(pool, "getUsername");
    }

    @Override
    public boolean autoCommits() throws ReflectiveOperationException {
        return (Boolean) Members.call(pool, "isDefaultAutoCommit");
    }

    @Override
    public Feed.Settings settings() throws ReflectiveOperationException {
        return new Feed.Settings(
                Members.count(pool, "getMaxActive"),
                Members.count(pool, "getMinIdle"),
                Members.timer(pool, "getPhyTimeoutMillis"),
                Members.timer(pool, "getMinEvictableIdleTimeMillis"),
                (Boolean) Members.call(pool, "isKeepAlive")
                        ? Members.timer(pool, "getKeepAliveBetweenTimeMillis")
                        : 0,
                Members.timer(pool, "getMaxWait"));
    }

    @Override
    public Connection dialled(Object result) throws ReflectiveOperationException {
        return (Connection) Members.call(result, "getPhysicalConnection");
    }

    @Override
    public Object inside(Object pooled) throws ReflectiveOperationException {
        return Members.field(pooled, "conn");
    }

    @Override
    public Connection unfiltered(Connection dialled) throws ReflectiveOperationException {
        boolean filtered = dialled.getClass().getName().startsWith("com.alibaba.druid.proxy.");
        return filtered ? unfiltered((Connection) Members.call(dialled, "getRawObject")) : dialled;
    }

    @Override
    public boolean restarted() throws ReflectiveOperationException {
        return !(Boolean) Members.field(pool, "closing")
                && !(Boolean) Members.call(pool, "isClosed");
    }

    @Override
    public void setMinIdle(int connections) throws ReflectiveOperationException {
        Members.call(pool, "setMinIdle", connections);
    }

    @Override
    public void fill(int connections) throws ReflectiveOperationException {
        try {
            Members.call(pool, "fill", connections);
        } catch (InvocationTargetException failed) {
            // A dial that failed is in the feed already.
            if (!(failed.getCause() instanceof SQLException)) {
                throw failed;
            }
        }
    }
}
