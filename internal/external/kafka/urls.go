package kafka

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
)

// Destination is a URL given to --to.
type Destination struct {
	Address
	Template   string
	Tombstones bool
	// Shared lets the output write to topics that others write to.
	Shared bool
	// NewTopic is for the topics that do not exist.
	NewTopic NewTopic
}

var placeholder = regexp.MustCompile(`\{(name|db|namespace|table)\}`)

// ParseDestination reads an output's URL. password is used if that has none.
func ParseDestination(text, password string) (d Destination, err error) {
	address, path, query, err := parseURL(text, password,
		"topic", "tombstones", "shared", "partitions", "replicas", "compression", settingPrefix+"NAME")
	if err != nil {
		return d, err
	}
	d = Destination{Address: address, Template: cmp.Or(query.Get("topic"), "{name}.{namespace}.{table}")}
	if path != "" || notInTopic.MatchString(placeholder.ReplaceAllString(d.Template, "")) {
		return d, errors.New("name an output's topics as in kafka://host:9092?topic=cdc.{table}, " +
			"with letters, digits, . _ - and {name}, {db}, {namespace}, {table}")
	}
	if d.NewTopic, err = parseNewTopic(query); err != nil {
		return d, err
	}
	if d.compression, err = parseCompression(query); err != nil {
		return d, err
	}
	if d.Shared, err = boolean(query, "shared", false); err != nil {
		return d, err
	}
	d.Tombstones, err = boolean(query, "tombstones", false)
	return d, err
}

func parseNewTopic(query url.Values) (n NewTopic, err error) {
	partitions, err := count(query, "partitions")
	if err != nil {
		return n, err
	}
	n.Partitions = int32(partitions)
	if n.Replicas, err = count(query, "replicas"); err != nil {
		return n, err
	}
	n.Settings, err = parseTopicSettings(query)
	return n, err
}

// count returns -1 for a parameter that is not given.
func count(query url.Values, name string) (int16, error) {
	if !query.Has(name) {
		return -1, nil
	}
	n, err := strconv.ParseInt(query.Get(name), 10, 16)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%s in the Kafka URL must be a number from 1 to 32767", name)
	}
	return int16(n), nil
}

// Topic names the topic of a table, for the pipeline of that name. Schema changes go to the pipeline's own.
func (d Destination) Topic(name string, table *change.Table) string {
	if table.HoldsDefinitions() {
		return DefinitionsTopic(name)
	}
	placeholders := strings.NewReplacer(
		"{name}", name,
		"{db}", table.Database,
		"{namespace}", table.Namespace(),
		"{table}", table.Name,
	)
	return legal(placeholders.Replace(d.Template))
}

// DefinitionsTopic holds the schema changes of the pipeline of that name.
func DefinitionsTopic(name string) string { return legal(name) }

var notInTopic = regexp.MustCompile(`[^\w.-]`)

// legal ends a name that it had to alter with a hash, so that two names never become one.
func legal(name string) string {
	const longest, hashLength = 249, 13
	altered := notInTopic.ReplaceAllString(name, "_")
	if altered == name && len(name) <= longest && strings.Trim(name, ".") != "" {
		return name
	}
	return fmt.Sprintf("%.*s-%.6x", longest-hashLength, altered, sha256.Sum256([]byte(name)))
}

// statePrefix begins the topics of states, which are never an input.
const statePrefix = "_plainrow."

// StateTopic is also the pipeline's transactional id.
func StateTopic(name string) string { return legal(statePrefix + name) }

// Origin is a URL given to convert.
type Origin struct {
	Address
	topics *regexp.Regexp
}

// ParseOrigin reads an input's URL. password is used if that has none.
func ParseOrigin(text, password string) (o Origin, err error) {
	address, path, _, err := parseURL(text, password)
	if err != nil {
		return o, err
	}
	if _, err := regexp.Compile(path); err != nil || path == "" {
		return o, errors.New("name the topics to read with a regular expression, " +
			`as in 'kafka://host:9092/debezium\.shop\..*'`)
	}
	topics, err := regexp.Compile("^(?:" + path + ")$")
	return Origin{address, topics}, err
}

// Reads reports whether a topic is an input.
func (o Origin) Reads(topic string) bool {
	return o.topics.MatchString(topic) && !strings.HasPrefix(topic, statePrefix)
}
