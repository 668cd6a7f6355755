package poolwatch.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executors;

/** Serves the feed, the controls and /metrics. */
final class Server {
    private static final int MAX_CONTROL_BYTES = 256 << 10;
    private static final int THREADS = 4;
    private static final String TEXT = "text/plain; version=0.0.4; charset=utf-8";

    private record Answer(int status, String type, String body) {
        static Answer refusal(int status, String why) {
            return new Answer(status, TEXT, why + "\n");
        }
    }

    private final Options options;
    private final Watcher watcher;
    private final Gson gson = new Gson();

    private Server(Options options, Watcher watcher) {
        this.options = options;
        this.watcher = watcher;
    }

    /** Returns the address that it got. */
    static String start(Options options, Watcher watcher) throws Refusal, InterruptedException {
        HttpServer http;
        try {
            http = HttpServer.create(options.listen(), 0);
        } catch (IOException failure) {
            throw new Refusal(
                    "cannot listen on "
                            + spelled(options.listen())
                            + ": "
                            + failure.getMessage()
                            + "; give another address as listen=");
        }
        http.createContext("/", new Server(options, watcher)::serve);
        http.setExecutor(Executors.newFixedThreadPool(THREADS, work -> Agent.thread("http", work)));
        // The server's own thread is a daemon only if its starter is.
        Thread starter = Agent.thread("start", http::start);
        starter.start();
        starter.join();
        return spelled(http.getAddress());
    }

    private static String spelled(InetSocketAddress address) {
        String host = address.getHostString();
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
    }

    private void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            Answer answer = answer(exchange);
            byte[] body = answer.body().getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", answer.type());
            exchange.getResponseHeaders().set("Cache-Control", "no-store");
            exchange.getResponseHeaders().set("X-Content-Type-Options", "nosniff");
            if (exchange.getRequestMethod().equals("HEAD")) {
                exchange.sendResponseHeaders(answer.status(), -1);
            } else {
                exchange.sendResponseHeaders(answer.status(), body.length);
                exchange.getResponseBody().write(body);
            }
        }
    }

    private Answer answer(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getPath();
        if (!Agent.isOn()) {
            return Answer.refusal(
                    503,
                    "the agent has turned itself off; the application's standard error says why");
        } else if (path.equals("/poolwatch/controls")) {
            return controls(exchange);
        } else if (!path.equals("/poolwatch/feed") && !path.equals("/metrics")) {
            return Answer.refusal(
                    404, "the agent serves /poolwatch/feed, /poolwatch/controls and /metrics");
        }
        Answer refusal = check(exchange, options.feedToken(), "feed-token", List.of("GET"));
        if (refusal != null) {
            return refusal;
        } else if (path.equals("/metrics")) {
            return new Answer(200, TEXT, watcher.metrics());
        }
        String query = Objects.requireNonNullElse(exchange.getRequestURI().getQuery(), "");
        String cursor = query.replaceAll(".*\\bcursor=([^&]*).*", "$1");
        return json(watcher.feed(cursor, query.matches("(.*&)?coarse([=&].*)?")));
    }

    private Answer controls(HttpExchange exchange) throws IOException {
        if (options.controlToken().isEmpty()) {
            return Answer.refusal(403, "controls are off: the agent needs a control-token");
        }
        Answer refusal =
                check(exchange, options.controlToken(), "control-token", List.of("GET", "PUT"));
        if (refusal == null && exchange.getRequestMethod().equals("PUT")) {
            refusal = put(exchange);
        }
        if (refusal != null) {
            return refusal;
        }
        exchange.getResponseHeaders().set("ETag", watcher.controls.tag());
        return json(Map.of("controls", watcher.controls.acks()));
    }

    private Answer put(HttpExchange exchange) throws IOException {
        byte[] body = exchange.getRequestBody().readNBytes(MAX_CONTROL_BYTES + 1);
        if (body.length > MAX_CONTROL_BYTES) {
            return Answer.refusal(413, "the body is over " + MAX_CONTROL_BYTES + " bytes");
        }
        try {
            boolean replaced =
                    watcher.controls.replace(
                            Controls.parse(new String(body, UTF_8)),
                            exchange.getRequestHeaders().getFirst("If-Match"));
            return replaced
                    ? null
                    : Answer.refusal(
                            412,
                            "no control was changed: the controls have changed since they were"
                                    + " read");
        } catch (Refusal refusal) {
            return Answer.refusal(400, "no control was changed: " + refusal.getMessage());
        } catch (ReflectiveOperationException failure) {
            Agent.fail(failure);
            return Answer.refusal(500, "the pool did not take the control");
        }
    }

    /**
     * Returns null if the request may go on. It compares digests, so that timing gives away neither
     * the token nor its length.
     */
    private static Answer check(
            HttpExchange exchange, String token, String option, List<String> methods) {
        if (!methods.contains(exchange.getRequestMethod())) {
            exchange.getResponseHeaders().set("Allow", String.join(", ", methods));
            return Answer.refusal(405, "use " + String.join(" or ", methods));
        }
        String[] sent =
                Objects.requireNonNullElse(
                                exchange.getRequestHeaders().getFirst("Authorization"), "")
                        .split(" ", 2);
        boolean bearer = sent.length == 2 && sent[0].equalsIgnoreCase("Bearer");
        if (token.isEmpty()
                || bearer
                        && MessageDigest.isEqual(
                                digest(sent[1].getBytes(UTF_8)), digest(token.getBytes(UTF_8)))) {
            return null;
        }
        exchange.getResponseHeaders().set("WWW-Authenticate", "Bearer realm=\"poolwatch\"");
        return Answer.refusal(401, "send the agent's " + option + " as a bearer token");
    }

    static byte[] digest(byte[] bytes) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(bytes);
        } catch (NoSuchAlgorithmException inEveryJvm) {
            throw new IllegalStateException(inEveryJvm);
        }
    }

    private Answer json(Object value) {
        return new Answer(200, "application/json", gson.toJson(value));
    }
}
