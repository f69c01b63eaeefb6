package testenv

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
)

//go:embed kafka.xml
var kafkaProject string

//go:embed TopicPolicy.java
var topicPolicy []byte

// kafkaProperties make a cluster of one broker, which is quick to start and to notice a failure.
const kafkaProperties = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{controller}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://{address},CONTROLLER://{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SASL_PLAINTEXT:SASL_PLAINTEXT
num.partitions=3
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=3000
log.index.size.max.bytes=262144
`

// KafkaRelease is a version of Apache Kafka.
type KafkaRelease string

// The releases that tests run.
const (
	NewestKafka KafkaRelease = "4.4.0"
	// CrashSafeKafka is the last without KAFKA-20734, by which a broker that crashes may forget
	// how a transaction ended.
	CrashSafeKafka KafkaRelease = "4.2.2"
)

// Kafka is one Apache Kafka broker in KRaft mode. Its topics have three partitions.
type Kafka struct {
	Address string
	Folder  string
	// ClassPath holds the broker and its Java client.
	ClassPath string
	// JavaOptions suit a short test; a benchmark clears them before a Restart.
	JavaOptions []string

	running *Daemon
	// These are what another broker needs to join.
	clusterID, controller string
	settings              []string
	managed               bool
}

// Start makes a new broker. Each setting is a line of its properties, in which
// {address} and {controller} stand for those of its listeners.
func (r KafkaRelease) Start(settings ...string) (*Kafka, error) {
	return r.start(&Kafka{settings: settings})
}

// StartManaged is Start for a broker that limits the settings of new topics, as Confluent Cloud does.
func (r KafkaRelease) StartManaged(settings ...string) (*Kafka, error) {
	return r.start(&Kafka{settings: append(settings, "create.topic.policy.class.name=TopicPolicy"), managed: true})
}

func (r KafkaRelease) start(k *Kafka) (_ *Kafka, err error) {
	k.JavaOptions = []string{"-XX:TieredStopAtLevel=1"}
	k.clusterID = "c" + uuid.NewString()[:21]
	project := strings.Replace(kafkaProject, "{release}", string(r), 1)
	if k.ClassPath, err = jarsOf([]byte(project)); err != nil {
		return nil, err
	}
	if k.controller, err = FreeAddress(); err != nil {
		return nil, err
	}
	return k.start()
}

// AddBroker starts a second broker in the cluster. Its id is 2, and it is no controller.
func (k *Kafka) AddBroker() (*Kafka, error) {
	added := *k
	added.running = nil
	added.settings = append(slices.Clone(k.settings),
		"process.roles=broker", "node.id=2", "listeners=PLAINTEXT://{address}")
	return added.start()
}

func (k *Kafka) start() (_ *Kafka, err error) {
	if k.Folder, err = os.MkdirTemp("", "plainrow-kafka-"); err != nil {
		return nil, err
	}
	if err := k.create(); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

func (k *Kafka) properties() string { return filepath.Join(k.Folder, "server.properties") }

func (k *Kafka) addPolicy() error {
	source := filepath.Join(k.Folder, "TopicPolicy.java")
	if err := os.WriteFile(source, topicPolicy, 0o600); err != nil {
		return err
	}
	k.ClassPath += string(os.PathListSeparator) + k.Folder
	return runProgram("javac", "-proc:none", "-cp", k.ClassPath, source)
}

func (k *Kafka) create() (err error) {
	if k.managed {
		if err := k.addPolicy(); err != nil {
			return err
		}
	}
	if k.Address, err = FreeAddress(); err != nil {
		return err
	}
	text := kafkaProperties + "log.dirs=" + filepath.Join(k.Folder, "data") + "\n" + strings.Join(k.settings, "\n")
	text = strings.NewReplacer("{address}", k.Address, "{controller}", k.controller).Replace(text)
	if err := os.WriteFile(k.properties(), []byte(text), 0o600); err != nil {
		return err
	}
	format := k.java("kafka.tools.StorageTool", "format", "-c", k.properties(), "--cluster-id="+k.clusterID)
	if err := run(format); err != nil {
		return err
	}
	return k.Restart()
}

func (k *Kafka) java(arguments ...string) *exec.Cmd {
	options := []string{
		"-Xmx1g", "-XX:+UseSerialGC", "-cp", k.ClassPath,
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info", // which says when the broker has started
	}
	return exec.CommandContext(context.Background(), "java", slices.Concat(options, k.JavaOptions, arguments)...)
}

// Restart starts the broker again after Kill.
func (k *Kafka) Restart() (err error) {
	k.running, err = StartDaemon(k.java("kafka.Kafka", k.properties()), k.Folder, func() bool {
		said, _ := os.ReadFile(filepath.Join(k.Folder, "server.log"))
		return strings.Contains(string(said), "Kafka Server started")
	})
	return err
}

// Kill ends the broker as a crash would.
func (k *Kafka) Kill() { k.running.End(os.Kill) }

// Close ends the broker and removes its data.
func (k *Kafka) Close() error {
	k.Kill()
	return os.RemoveAll(k.Folder)
}

// URL is the broker as an output.
func (k *Kafka) URL() string { return "kafka://" + k.Address }
