package poolwatch.agent;

import java.util.Set;

/** One that Spring MVC serves on this thread. */
final class Request {
    private static final ThreadLocal<Request> CURRENT = new ThreadLocal<>();
    private static final String PATTERN =
            "org.springframework.web.servlet.HandlerMapping.bestMatchingPattern";

    /** A client may make up any other. */
    private static final Set<String> METHODS =
            Set.of("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS");

    enum State {
        UNDER_WAY,
        /** It goes on in some other thread, for who knows how long. */
        HANDED_OVER,
        OVER
    }

    private static final ClassValue<Class<?>> API =
            new ClassValue<>() {
                @Override
                protected Class<?> computeValue(Class<?> type) {
                    for (Class<?> api : type.getInterfaces()) {
                        if (api.getName().endsWith(".servlet.http.HttpServletRequest")) {
                            return api;
                        }
                    }
                    return type.getSuperclass() == Object.class ? type : get(type.getSuperclass());
                }
            };

    private final Request outer = CURRENT.get();
    private Object servlet;
    private String route = "";
    private boolean acquired;
    volatile State state = State.UNDER_WAY;

    private Request(Object servlet) {
        this.servlet = servlet;
    }

    static Request begin(Object servlet) {
        CURRENT.set(new Request(servlet));
        return CURRENT.get();
    }

    static Request current() {
        return CURRENT.get();
    }

    void end() throws ReflectiveOperationException {
        CURRENT.set(outer);
        boolean goesOn =
                acquired
                        && (Boolean)
                                API.get(servlet.getClass())
                                        .getMethod("isAsyncStarted")
                                        .invoke(servlet);
        state = goesOn ? State.HANDED_OVER : State.OVER;
        servlet = null;
    }

    /**
     * Returns one such as "GET /orders/{id}", for a caller who acquires. It is empty until a
     * handler has been chosen.
     */
    String route() throws ReflectiveOperationException {
        acquired = true;
        if (route.isEmpty()) {
            Class<?> api = API.get(servlet.getClass());
            if (api.getMethod("getAttribute", String.class).invoke(servlet, PATTERN)
                    instanceof String pattern) {
                Object method = api.getMethod("getMethod").invoke(servlet);
                route = METHODS.contains(method) ? method + " " + pattern : pattern;
            }
        }
        return route;
    }
}
