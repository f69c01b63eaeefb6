package test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/plainrow/plainrow/internal/testenv"
)

// right is an ACL on the names that begin with prefix.
type right struct {
	resource, prefix string
	operation        kadm.ACLOperation
}

// rightsOfARun is the list in docs/kafka.md.
func rightsOfARun(name string) []right {
	return []right{
		{"topic", name + ".", kadm.OpCreate},
		{"topic", name + ".", kadm.OpWrite},
		{"topic", name + ".", kadm.OpDescribeConfigs},
		{"topic", "_plainrow.", kadm.OpCreate},
		{"topic", "_plainrow.", kadm.OpWrite},
		{"topic", "_plainrow.", kadm.OpDescribeConfigs},
		{"topic", "_plainrow.", kadm.OpRead},
		{"id", "_plainrow.", kadm.OpWrite},
	}
}

func without(rights []right, lacking ...right) []right {
	return slices.DeleteFunc(rights, func(r right) bool { return slices.Contains(lacking, r) })
}

// guardedKafka starts a managed broker on which each user has just the given rights. url is the broker as one of them.
func guardedKafka(t *testing.T, users map[string][]right) (broker *testenv.Kafka, url func(user, path string) string) {
	address, err := testenv.FreeAddress()
	must(t, err)
	accounts := "org.apache.kafka.common.security.plain.PlainLoginModule required"
	for user := range users {
		accounts += " user_" + user + `="` + testenv.Password + `"`
	}
	broker, err = testenv.NewestKafka.StartManaged(
		"listeners=PLAINTEXT://{address},CONTROLLER://{controller},SASL_PLAINTEXT://"+address,
		"sasl.enabled.mechanisms=PLAIN", "listener.name.sasl_plaintext.plain.sasl.jaas.config="+accounts+";",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS")
	must(t, err)
	t.Cleanup(func() { must(t, broker.Close()) })

	admin := kadm.NewClient(kafkaClient(t, broker))
	var last *kadm.ACLBuilder
	for user, rights := range users {
		for _, r := range rights {
			last = kadm.NewACLs().Allow("User:" + user).AllowHosts("*").Operations(r.operation)
			last.ResourcePatternType(kadm.ACLPatternPrefixed)
			resources := map[string]func(...string) *kadm.ACLBuilder{
				"topic": last.Topics, "id": last.TransactionalIDs, "group": last.Groups,
			}
			made, err := admin.CreateACLs(t.Context(), resources[r.resource](r.prefix))
			must(t, err)
			must(t, made[0].Err)
		}
	}
	eventually(t, func() bool {
		found, err := admin.DescribeACLs(t.Context(), last)
		must(t, cmp.Or(err, found[0].Err))
		return len(found[0].Described) > 0
	})
	return broker, func(user, path string) string {
		return "kafka://" + user + ":" + testenv.Password + "@" + address + path + "?tls=false&sasl=plain"
	}
}

// TestKafkaRights proves the lists of rights in the manual, on a broker that also refuses small segments.
func TestKafkaRights(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		lacks := map[right]string{
			{"topic", "shop.", kadm.OpCreate}:      "lacks Create on the topic shop.",
			{"topic", "shop.", kadm.OpWrite}:       "lacks Write on the topic shop.",
			{"topic", "_plainrow.", kadm.OpCreate}: "lacks Create on the topic _plainrow.",
			{"topic", "_plainrow.", kadm.OpWrite}:  "lacks Write on the topic _plainrow.",
			{"topic", "_plainrow.", kadm.OpRead}:   "lacks Read on the topic _plainrow.",
			{"id", "_plainrow.", kadm.OpWrite}:     "lacks Write on the transactional id _plainrow.shop",
		}
		users := map[string][]right{
			"nobody":   nil,
			"stateful": rightsOfARun("other"),
			"runner":   rightsOfARun("shop"),
			"verifier": {{"topic", "shop.", kadm.OpRead}, {"topic", "_plainrow.", kadm.OpRead}},
			"converter": append(rightsOfARun("plain"),
				right{"topic", "events", kadm.OpRead}, right{"group", "plainrow.plain", kadm.OpRead}),
		}
		lacking := map[string]string{"nobody": "_plainrow.shop", "stateful": "lacks Write on the topic shop."}
		for r, message := range lacks {
			user := r.resource + strings.Trim(r.prefix, "_.") + r.operation.String()
			users[user], lacking[user] = without(rightsOfARun("shop"), r), message
		}
		broker, url := guardedKafka(t, users)
		d := oneRow(t, server)
		flags := func(user string) []string { return []string{"--name", "shop", "--meta", "op", "--to", url(user, "")} }

		for user, message := range lacking {
			if got := strings.Join(d.check(flags(user)...).lines("failure"), "\n"); !strings.Contains(got, message) {
				t.Errorf("%s: want %q, got %q", user, message, got)
			}
		}
		d.check(flags("runner")...).expect("failure")
		tooMany := url("runner", "") + "&replicas=2"
		d.check("--name", "shop", "--to", tooMany).expect("failure", "INVALID_REPLICATION_FACTOR")
		if hasTopic(t, broker, "_plainrow.shop") || hasTopic(t, broker, "shop."+d.name+".t") {
			t.Error("check has made a topic")
		}

		live := start(t, append([]string{"run", d.url()}, flags("runner")...)...)
		live.await(func() bool { return len(committed(t, broker, "shop.")) == 1 })
		d.check(flags("runner")...).expect("failure")
		d.check(flags("topicshopCREATE")...).expect("failure") // the topic is there now
		run(t, append([]string{"run", d.url()}, flags("topicplainrowWRITE")...)...).fails(1, "lacks Write")
		d.exec("INSERT INTO t VALUES (2)")
		live.await(func() bool { return len(committed(t, broker, "shop.")) == 2 })
		d.expectVerdicts(url("verifier", ""), flags("verifier"), 2)
		lines, _ := d.verdicts(url("runner", ""), flags("runner")...)
		if !strings.Contains(strings.Join(lines, ""), "needs Read") {
			t.Errorf("verify without Read says %q", lines)
		}
		live.signal(os.Interrupt).expect()

		// This leaves the cluster as a release that recorded no owners left it.
		deleteTopic(t, broker, "_plainrow._owners")
		d.exec("INSERT INTO t VALUES (3)")
		d.check(flags("runner")...).expect("failure")
		d.catchUp(flags("runner")...).expect()

		produce(t, broker, "events", event(1, 0))
		run(t, "convert", url("converter", "/events"), "--to", url("converter", ""),
			"--name", "plain", "--until", "caught-up").expect()
		if len(committed(t, broker, "plain.")) != 1 || len(committed(t, broker, "shop.")) != 3 {
			t.Error("a record is missing")
		}
	})
}
