package kafka

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// usualCompression costs little time, and every consumer can read it.
const usualCompression = "snappy"

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

// parseCompression returns "" if the URL names none.
func parseCompression(query url.Values) (string, error) {
	name := strings.ToLower(query.Get("compression"))
	if _, known := codecs[name]; !known && query.Has("compression") {
		return "", errors.New("compression in the Kafka URL must be none, gzip, snappy, lz4 or zstd")
	}
	return name, nil
}

const settingPrefix = "topic."

// TopicSettings are those of a new topic, by Kafka's names.
type TopicSettings map[string]string

// cleanupPolicy is the setting that makes a topic compacted.
const cleanupPolicy = "cleanup.policy"

// Compacts reports whether the topic would keep only the last record of each key.
func (s TopicSettings) Compacts() bool { return strings.Contains(s[cleanupPolicy], "compact") }

// WithoutCompaction is for a topic in which a record does not replace the earlier ones of its key.
func (s TopicSettings) WithoutCompaction() TopicSettings {
	plain := maps.Clone(s)
	if s.Compacts() {
		plain[cleanupPolicy] = "delete"
	}
	return plain
}

var settingName = regexp.MustCompile(`^[a-z][a-z0-9._-]*$`)

// parseTopicSettings leaves it to the brokers to judge those that cannot harm a pipeline.
func parseTopicSettings(query url.Values) (TopicSettings, error) {
	settings := TopicSettings{}
	for _, parameter := range slices.Sorted(maps.Keys(query)) {
		name, isSetting := strings.CutPrefix(parameter, settingPrefix)
		if !isSetting {
			continue
		}
		name, value := strings.ToLower(name), strings.TrimSpace(query.Get(parameter))
		if !settingName.MatchString(name) || value == "" {
			return nil, errors.New("write a topic's setting in the Kafka URL as in topic.retention.ms=86400000")
		}
		if reason := refuseSetting(name, value); reason != "" {
			return nil, fmt.Errorf("%s%s in the Kafka URL %s", settingPrefix, name, reason)
		}
		settings[name] = value
	}
	return settings, nil
}

// refuseSetting returns "" for one that may be given.
func refuseSetting(name, value string) (reason string) {
	switch name {
	case "unclean.leader.election.enable":
		if !strings.EqualFold(value, "false") {
			return "would let the brokers lose committed records; remove it"
		}
	case "message.format.version":
		return "could turn transactions and headers off; remove it"
	case "partitions", "num.partitions":
		return "is no setting of a topic; use partitions"
	case "replicas", "replication.factor":
		return "is no setting of a topic; use replicas"
	}
	return ""
}

// javaProperties tells those who come from Kafka's Java client what to write in place of its properties.
var javaProperties = map[string]string{
	"compression.type":                    "use compression",
	"security.protocol":                   "use tls=true or tls=false, and a user for SASL",
	"sasl.mechanism":                      "use sasl",
	"sasl.jaas.config":                    "give the user before the host, as in kafka://user@host:9092",
	"sasl.oauthbearer.token.endpoint.url": "use oauth-url",
	"ssl.truststore.location":             "give the authority as a PEM file in ssl-ca",
	"ssl.keystore.location":               "give PEM files in ssl-cert and ssl-key",
	"acks":                                "remove it, since all replicas always acknowledge",
	"enable.idempotence":                  "remove it, since records are always written in transactions",
	"retention.ms":                        "use topic.retention.ms",
	cleanupPolicy:                         "use topic.cleanup.policy",
}

func refuseJavaProperties(query url.Values) error {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if advice, known := javaProperties[name]; known {
			return fmt.Errorf("the Kafka URL has the unknown parameter %q; %s", name, advice)
		}
	}
	return nil
}
