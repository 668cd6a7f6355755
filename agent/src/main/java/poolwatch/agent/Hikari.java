package poolwatch.agent;

import java.lang.reflect.Method;
import java.sql.Connection;

/** A HikariPool, and its HikariConfig. */
record Hikari(Object pool, Object config) implements Library {
    /** Reads the words that HikariCP logs for a close. */
    static Feed.Close reasonOf(String words) {
        if (words.contains("maxLifetime")) {
            return Feed.Close.LIFETIME;
        } else if (words.contains("idleTimeout") || words.contains("minimumIdle is zero")) {
            return Feed.Close.IDLE;
        } else if (words.contains("dead")) {
            return Feed.Close.FAILED_PING;
        } else if (words.contains("broken")) {
            return Feed.Close.BROKEN;
        } else if (words.contains("by user")) {
            return Feed.Close.REJECTED;
        }
        return words.equals("(connection evicted)") ? Feed.Close.POOL_CLOSED : Feed.Close.UNKNOWN;
    }

    @Override
    public String driver() {
        return "hikari";
    }

    @Override
    public String name() throws ReflectiveOperationException {
        return (String) Members.call(config, "getPoolName");
    }

    @Override
    public String role() throws ReflectiveOperationException {
        return (String) Members.call(config, "getUsername");
    }

    @Override
    public boolean autoCommits() throws ReflectiveOperationException {
        return (Boolean) Members.call(config, "isAutoCommit");
    }

    @Override
    public Feed.Settings settings() throws ReflectiveOperationException {
        return new Feed.Settings(
                Members.count(config, "getMaximumPoolSize"),
                Members.count(config, "getMinimumIdle"),
                Members.timer(config, "getMaxLifetime"),
                Members.timer(config, "getIdleTimeout"),
                Members.timer(config, "getKeepaliveTime"),
                Members.timer(config, "getConnectionTimeout"));
    }

    @Override
    public Connection dialled(Object result) {
        return (Connection) result;
    }

    @Override
    public Object inside(Object pooled) throws ReflectiveOperationException {
        return Members.field(pooled, "delegate");
    }

    @Override
    public void setMinIdle(int connections) throws ReflectiveOperationException {
        Members.call(config, "setMinimumIdle", connections);
    }

    @Override
    public void fill(int connections) throws ReflectiveOperationException {
        Method fillPool = Members.declared(pool, "fillPool");
        fillPool.invoke(
                pool, fillPool.getParameterCount() == 0 ? new Object[0] : new Object[] {true});
    }
}
