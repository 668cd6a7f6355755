package poolwatch.agent;

/** One caller's wait, and then its use of the connection. */
final class Hold {
    final Pool pool;
    final Request request;
    final long began;

    // The pool's lock guards these.
    Profiler.Path path;
    Conn conn;
    long since;

    /** The pool's time spent growing, when the wait began. */
    long grownBefore;

    // The holder writes the rest, and the sampler reads it.
    private boolean autoCommit;
    private long asked;
    private volatile boolean asking;
    private volatile boolean reading;
    private volatile boolean inTransaction;
    volatile String sql = "";
    volatile long answered;

    /** The shortest statement, or 0. */
    volatile long quickest;

    Hold(Pool pool, Request request, long began, boolean autoCommit) {
        this.pool = pool;
        this.request = request;
        this.began = began;
        this.answered = began;
        this.autoCommit = autoCommit;
    }

    /**
     * To its caller a transaction has begun, though the server hears of it only with the first
     * statement.
     */
    void setAutoCommit(boolean on) {
        autoCommit = on;
        inTransaction = !on;
    }

    void ask(String statement) {
        asked = System.nanoTime();
        sql = statement;
        asking = true;
    }

    void answer(boolean succeeded) {
        long now = System.nanoTime();
        if (succeeded && (quickest == 0 || now - asked < quickest)) {
            quickest = now - asked;
        }
        answered = now;
        inTransaction = !autoCommit;
        asking = false;
    }

    /** It is not timed: a driver skips the server if the transaction had no statement. */
    void endTransaction() {
        answer(false);
        inTransaction = false;
        reading = false;
    }

    void fetch() {
        asking = true;
    }

    void fetched(boolean more) {
        answered = System.nanoTime();
        reading = more;
        asking = false;
    }

    Feed.Doing doing() {
        if (asking) {
            return Feed.Doing.SERVER;
        } else if (reading) {
            return Feed.Doing.READING_ROWS;
        }
        return inTransaction ? Feed.Doing.IDLE_IN_TRANSACTION : Feed.Doing.IDLE;
    }

    Feed.Call call(long now) {
        if (conn == null) {
            return new Feed.Call(Math.max(0, now - began), 0, 0, false, false, false, 0);
        }
        long age = Math.max(0, now - since);
        Request.State state = request == null || age < Feed.FRAME ? null : request.state;
        return new Feed.Call(
                age,
                conn.id,
                conn.pid,
                asking,
                state == Request.State.OVER,
                state == Request.State.UNDER_WAY,
                Math.min(age, Math.max(0, answered - since)));
    }
}
