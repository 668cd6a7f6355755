package poolwatch.agent;

import java.lang.instrument.Instrumentation;

/** Starts the agent, and turns it off. It only records: the dashboard does the judging. */
public final class Agent {
    private static volatile boolean on;

    private Agent() {}

    /** The JVM calls this before the application's main, and would not start if it threw. */
    public static void premain(String arguments, Instrumentation instrumentation) {
        try {
            Options options = Options.parse(arguments, System.getenv());
            Watcher watcher = new Watcher(options);
            String address = Server.start(options, watcher);
            on = true;
            Hooks.reportTo(watcher);
            instrumentation.addTransformer(new Transformer());
            watcher.start();
            say(
                    "serving the feed of "
                            + options.service()
                            + " at http://"
                            + address
                            + "/poolwatch/feed");
        } catch (Refusal refusal) {
            say("off: " + refusal.getMessage());
        } catch (Throwable failure) {
            on = true;
            fail(failure);
        }
    }

    static boolean isOn() {
        return on;
    }

    /**
     * Turns the agent off for good, since its books may no longer add up. The failure's message may
     * quote a secret.
     */
    static synchronized void fail(Throwable failure) {
        if (on) {
            on = false;
            StackTraceElement[] stack = failure.getStackTrace();
            say(
                    "off after a failure of its own, and the application goes on: "
                            + failure.getClass().getName()
                            + (stack.length > 0 ? " at " + stack[0] : ""));
        }
    }

    /**
     * Goes past the application's logging, which must not start before the application has set it
     * up.
     */
    static void say(String text) {
        System.err.println("poolwatch agent: " + text);
    }

    /** Returns a thread that keeps no JVM alive. */
    static Thread thread(String name, Runnable work) {
        Thread thread = new Thread(work, "poolwatch-" + name);
        thread.setDaemon(true);
        thread.setUncaughtExceptionHandler((ended, failure) -> fail(failure));
        return thread;
    }
}
