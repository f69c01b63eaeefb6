import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses the settings of a new topic that Confluent Cloud is reported to refuse. */
public class TopicPolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata topic) {
        if (Long.parseLong(topic.configs().getOrDefault("segment.bytes", "52428800")) < 52428800) {
            throw new PolicyViolationException("segment.bytes is too small");
        }
        if (topic.configs().containsKey("min.cleanable.dirty.ratio")) {
            throw new PolicyViolationException("min.cleanable.dirty.ratio cannot be set");
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
