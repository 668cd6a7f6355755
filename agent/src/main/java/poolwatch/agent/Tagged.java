package poolwatch.agent;

/**
 * Added to a library's pools, connections, statements and results, so that each carries the agent's
 * record of it.
 */
public interface Tagged {
    Object poolwatchTag();

    void poolwatchTag(Object tag);
}
