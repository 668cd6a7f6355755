package poolwatch.agent;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Takes the literals out of SQL. Wherever it cannot be sure of one's end, it drops the rest. Only
 * the sampler's thread uses it.
 */
final class Statements {
    /** As much as PostgreSQL lists by default, so that the two texts agree. */
    private static final int MAX_LENGTH = 1023;

    /** Queries with inline literals are all new, and this keeps them to about 2% of a core. */
    private static final int NEW_IN_A_SAMPLE = 16;

    private static final int MAX_QUERIES = 1024;

    /** Further statements, of those used within the journal's time, go without their text. */
    private static final int MAX_STATEMENTS = 512;

    private static final Pattern TOKEN =
            Pattern.compile(
                    "(?<space>[\\x00-\\x20]++)|(?<comment>--[^\\n"
                        + "]*+|/\\*.*?\\*/)|(?<string>'[^']*+')|(?<quoted>\"[^\"]*+\")"
                        + "|(?<word>`[^`'\"]*+`|[a-zA-Z_[^\\x00-\\x7f]][\\w$[^\\x00-\\x7f]]*+|\\$\\d++)"
                        + "|(?<number>\\.?\\d(?:[eE][-+]\\d|[\\w.[^\\x00-\\x7f]])*+)"
                        + "|(?<sign>(?!/\\*)[^'\"`$])",
                    Pattern.DOTALL);

    /** In any other kind of statement a plain word may be a value, as in SET and CREATE ROLE. */
    private static final Pattern PLAIN_KIND =
            Pattern.compile(
                    "(?i)select|insert|update|delete|with|merge|replace|values|call|lock|[({]");

    /** Each server reads these in its own way. */
    private static final Pattern DOUBTFUL_COMMENT =
            Pattern.compile("['\"`$\\r].|./\\*", Pattern.DOTALL);

    private static final Pattern COMPARED = Pattern.compile("(?i)=|>|i?like");

    /** By a hash of the query, which is not kept. */
    private final Map<Long, String> known = new HashMap<>();

    private final Map<String, Long> lastUsed = new HashMap<>();

    /** Returns null for each query that is new, once the allowance of those is spent. */
    List<String> withoutLiterals(List<String> queries, String server) {
        long now = System.nanoTime();
        lastUsed.values().removeIf(at -> now - at > Journal.KEPT);
        if (known.size() >= MAX_QUERIES) {
            known.clear();
        }
        int limit = known.size() + NEW_IN_A_SAMPLE;
        List<String> texts = new ArrayList<>();
        for (String whole : queries) {
            String query = whole.substring(0, Math.min(whole.length(), MAX_LENGTH));
            String text =
                    known.computeIfAbsent(
                            Feed.idOf(query),
                            key ->
                                    known.size() < limit
                                            ? redact(query, "postgres".equals(server))
                                            : null);
            if (text != null && (lastUsed.size() < MAX_STATEMENTS || lastUsed.containsKey(text))) {
                lastUsed.put(text, now);
            } else if (text != null) {
                text = "";
            }
            texts.add(text);
        }
        return texts;
    }

    private static String redact(String query, boolean postgres) {
        StringBuilder out = new StringBuilder();
        Matcher token = TOKEN.matcher(query);
        String last = ";";
        int at = 0;
        for (;
                token.region(at, query.length()).lookingAt() && !isDoubtful(token, postgres);
                at = token.end()) {
            String text = token.group();
            if (token.group("space") != null || token.group("comment") != null) {
                out.append(' ');
                continue;
            }
            boolean name =
                    postgres
                            && !text.contains("@")
                            && (!COMPARED.matcher(last).matches()
                                    || query.startsWith(".", token.end()));
            boolean literal =
                    token.group("string") != null
                            || token.group("number") != null
                            || token.group("quoted") != null && !name;
            out.append(literal ? "?" : text);
            if (last.equals(";") && !PLAIN_KIND.matcher(text).matches()) {
                at = token.end();
                break;
            }
            last = text;
        }
        String rest = query.substring(at).isBlank() ? "" : " ?";
        return (out + rest)
                .replaceAll(" +", " ")
                .replaceAll("\\?+(?: ?, ?\\?+)++", "?, …")
                .replaceAll("\\?+", "?")
                .strip();
    }

    private static boolean isDoubtful(Matcher token, boolean postgres) {
        String text = token.group();
        if (token.group("comment") != null) {
            return DOUBTFUL_COMMENT.matcher(text).find() || text.matches("(?s).*['\"`$]");
        }
        // A backslash may hide the closing quote. Elsewhere # begins a comment, and $ or q a string
        // with quotes of its own.
        return text.contains("\\") || !postgres && (text.equals("#") || text.matches("(?i)n?q"));
    }
}
