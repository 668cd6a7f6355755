package poolwatch.agent;

/** Input that cannot be used. Its message says why, and holds no secret. */
final class Refusal extends Exception {
    private static final long serialVersionUID = 1;

    Refusal(String why) {
        super(why);
    }
}
