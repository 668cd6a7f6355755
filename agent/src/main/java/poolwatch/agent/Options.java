package poolwatch.agent;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What follows the jar in -javaagent, as key=value,key=value. Each can also be a variable, such as
 * POOLWATCH_AGENT_FEED_TOKEN.
 */
record Options(
        InetSocketAddress listen,
        String service,
        String instance,
        String version,
        String feedToken,
        String controlToken) {
    private static final List<String> KEYS =
            List.of("listen", "service", "instance", "version", "feed-token", "control-token");
    private static final Pattern ADDRESS = Pattern.compile("(.*):(\\d{1,5})");

    static Options parse(String arguments, Map<String, String> environment) throws Refusal {
        Map<String, String> values = new HashMap<>();
        for (String key : KEYS) {
            values.put(
                    key,
                    environment
                            .getOrDefault(
                                    "POOLWATCH_AGENT_"
                                            + key.toUpperCase(Locale.ROOT).replace('-', '_'),
                                    "")
                            .strip());
        }
        String[] pairs = arguments == null ? new String[0] : arguments.split(",");
        for (int i = 0; i < pairs.length; i++) {
            String[] pair = pairs[i].split("=", 2);
            String key = pair[0].strip().toLowerCase(Locale.ROOT).replace('_', '-');
            if (pair.length == 2 && KEYS.contains(key)) {
                values.put(key, pair[1].strip());
            } else if (!pairs[i].isBlank()) {
                // It is not quoted, since it may be a token, or the rest of one that has a comma.
                throw new Refusal(
                        "argument "
                                + (i + 1)
                                + " must be key=value, with one of the keys "
                                + String.join(", ", KEYS));
            }
        }
        values.values().removeIf(String::isEmpty);
        return new Options(
                addressOf(values.getOrDefault("listen", "127.0.0.1:9471")),
                values.computeIfAbsent("service", key -> programName()),
                values.computeIfAbsent(
                        "instance",
                        key ->
                                environment.containsKey("HOSTNAME")
                                        ? environment.get("HOSTNAME")
                                        : hostName()),
                values.computeIfAbsent("version", key -> programVersion()),
                values.getOrDefault("feed-token", ""),
                values.getOrDefault("control-token", ""));
    }

    private static InetSocketAddress addressOf(String text) throws Refusal {
        Matcher parts = ADDRESS.matcher(text);
        if (!parts.matches() || Integer.parseInt(parts.group(2)) > 0xffff) {
            throw new Refusal(
                    "listen must be a host and a port, such as 127.0.0.1:9471, or :9471 for every"
                            + " interface");
        }
        int port = Integer.parseInt(parts.group(2));
        return parts.group(1).isEmpty()
                ? new InetSocketAddress(port)
                : new InetSocketAddress(parts.group(1), port);
    }

    /**
     * The main class or the jar, less its folder and its version, which would make each release a
     * new service.
     */
    private static String programName() {
        String program =
                System.getProperty("sun.java.command", "")
                        .split(" ")[0]
                        .replaceAll(".*[/\\\\]", "");
        String name =
                program.matches(".*\\.[jw]ar")
                        ? program.replaceAll("(-\\d.*)?\\.[jw]ar$", "")
                        : program.replaceAll(".*\\.", "");
        return name.isEmpty() ? "java" : name;
    }

    /** That of the jar's manifest, as Spring Boot builds write it; or null. */
    private static String programVersion() {
        try (JarFile jar = new JarFile(System.getProperty("java.class.path", ""), false)) {
            Manifest manifest = jar.getManifest();
            return manifest == null
                    ? null
                    : manifest.getMainAttributes().getValue(Attributes.Name.IMPLEMENTATION_VERSION);
        } catch (IOException notOneJar) {
            return null;
        }
    }

    private static String hostName() {
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (IOException unresolved) {
            return "localhost";
        }
    }

    @Override
    public String toString() {
        return service + " on " + instance;
    }
}
