package test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/plainrow/plainrow/internal/testenv"
)

// topicSetting is "" for a topic that does not exist.
func topicSetting(t *testing.T, broker *testenv.Kafka, topic, name string) string {
	described, err := kadm.NewClient(kafkaClient(t, broker)).DescribeTopicConfigs(t.Context(), topic)
	must(t, err)
	for _, setting := range described[0].Configs {
		if setting.Key == name {
			return setting.MaybeValue()
		}
	}
	return ""
}

func TestKafkaTopicsAreMadeAsTheURLSays(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d, broker := newDatabase(t, server), sharedKafka(t)
		d.exec(`CREATE TABLE filled (id INT PRIMARY KEY, v TEXT); INSERT INTO filled VALUES (1, REPEAT('a', 1000));
			CREATE TABLE vacant (id INT PRIMARY KEY); CREATE TABLE keyless (id INT); INSERT INTO keyless VALUES (1)`)
		if server.Kind.IsPostgres() {
			d.exec("ALTER TABLE keyless REPLICA IDENTITY FULL")
		}
		const parameters = "?topic.cleanup.policy=compact&topic.retention.ms=12345678&partitions=1&topic={name}.{table}&compression=ZSTD"
		live := start(t, "run", d.url(), "--to", broker.URL()+parameters)
		live.awaitLog("snapshot complete")
		d.exec("CREATE TABLE later (id INT PRIMARY KEY)")
		for table, policy := range map[string]string{"filled": "compact", "vacant": "compact", "later": "compact", "keyless": "delete"} {
			topic := d.name + "." + table
			live.await(func() bool { return topicSetting(t, broker, topic, "retention.ms") == "12345678" })
			if got := topicSetting(t, broker, topic, "cleanup.policy"); got != policy {
				t.Errorf("%s has the policy %s", topic, got)
			}
		}
		live.signal(os.Interrupt).expect()
		if got := topicSetting(t, broker, "_plainrow."+d.name, "retention.ms"); got == "12345678" || got == "" {
			t.Errorf("the state's topic has the retention %q", got)
		}
		const zstd = 4
		if messages := committed(t, broker, d.name+".filled"); len(messages) != 1 || messages[0].Attrs.CompressionType() != zstd {
			t.Errorf("got %+v", messages)
		}
	})
}

// TestAnEmptyTablesTopicDecidesNothing makes a table that fits the query, and has its names and flags, only later.
func TestAnEmptyTablesTopicDecidesNothing(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL84, func(t *testing.T, server *testenv.Server) {
		d, broker, folder := newDatabase(t, server), sharedKafka(t), t.TempDir()
		d.exec("CREATE TABLE flags (id INT PRIMARY KEY, is_new TINYINT, tenant INT)")
		catchUp := func() { d.catchUp("--to", broker.URL(), "--to", folder, "--where", "tenant = 1").expect() }
		catchUp()
		if topicSetting(t, broker, d.name+"."+d.name+".flags", "retention.ms") == "" {
			t.Error("the empty table has no topic")
		}
		d.exec(`INSERT INTO flags VALUES (1, 2, 1);
			CREATE TABLE grown (id INT PRIMARY KEY); ALTER TABLE grown ADD tenant INT, ADD op INT; INSERT INTO grown VALUES (2, 1, 7)`)
		catchUp()
		result{t: t, stdout: readDirectory(t, folder)}.expect(`{"id":1,"is_new":2}`, `{"id":2,"op":7,"__op":"c"}`)
	})
}

func convertOneEvent(t *testing.T, flags ...string) *process {
	p := prepare(t, append([]string{"convert", "--meta", "none"}, flags...)...)
	p.Stdin = strings.NewReader(`{"op":"c","after":{"v":"` + strings.Repeat("a", 999) + `"},"source":{"db":"d","table":"t"}}`)
	return p
}

func TestKafkaCompression(t *testing.T) {
	t.Parallel()
	broker := sharedKafka(t)
	for code, name := range []string{"none", "gzip", "snappy", "lz4"} {
		convertOneEvent(t, "--name", "packed-"+name, "--to", broker.URL()+"?compression="+name).start().wait().expect()
		if messages := committed(t, broker, "packed-"+name+"."); len(messages) != 1 || int(messages[0].Attrs.CompressionType()) != code {
			t.Errorf("%s gives %+v", name, messages)
		}
	}
	convertOneEvent(t, "--name", "packed-twice", "--to", broker.URL(), "--to", broker.URL()+"?topic=packed-2&compression=lz4").start().wait().
		fails(1, "share one compression")
	convertOneEvent(t, "--name", "packed-slip", "--to", broker.URL()+"?topic.retension.ms=1").start().wait().fails(1, "retension.ms")
}

// unsignedToken is one that Kafka's own validator takes, if its scope is right.
func unsignedToken(scope string) string {
	encode := base64.RawURLEncoding.EncodeToString
	now := time.Now()
	claims := fmt.Sprintf(`{"sub":"cdc","scope":%q,"iat":%d,"exp":%d}`, scope, now.Unix(), now.Add(time.Hour).Unix())
	return encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(claims)) + "."
}

func TestKafkaWithOAuth(t *testing.T) {
	t.Parallel()
	testenv.SkipIfShort(t)
	secure, err := testenv.FreeAddress()
	must(t, err)
	broker := testenv.StartKafka(t, testenv.NewestKafka, "listeners=PLAINTEXT://{address},CONTROLLER://{controller},SASL_PLAINTEXT://"+secure,
		"sasl.enabled.mechanisms=OAUTHBEARER", "connections.max.reauth.ms=3000",
		"listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule "+
			`required unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="cdc" unsecuredValidatorAllowableClockSkewMs="60000";`)

	// The broker ends each session after three seconds, and each token is too short-lived to be used twice.
	var refused atomic.Int32
	var isDown atomic.Bool
	endpoint := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		id, secret, _ := r.BasicAuth()
		switch {
		case isDown.Load():
			refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		case id != "client" || secret != testenv.Password || r.FormValue("grant_type") != "client_credentials":
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":"it is %s"}`, testenv.Password)
		default:
			_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":5}`, unsignedToken(r.FormValue("scope")))
		}
	}))
	t.Cleanup(endpoint.Close)
	authority := filepath.Join(t.TempDir(), "authority.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: endpoint.Certificate().Raw}), 0o600))
	untrusting := secure + "?tls=false&oauth-extension.logicalCluster=one&oauth-url=" + endpoint.URL + "/token"
	address := untrusting + "&oauth-ca=" + authority + "&oauth-scope="

	live := prepare(t, "convert", "--name", "oauth", "--meta", "none", "--to", "kafka://client@"+address+"cdc&partitions=1")
	live.Env = append(live.Env, "PLAINROW_KAFKA_PASSWORD="+testenv.Password)
	input, err := live.StdinPipe()
	must(t, err)
	live.start()
	sent := 0
	sendUntil := func(done func() bool) {
		live.await(func() bool {
			_, _ = io.WriteString(input, fmt.Sprintf(`{"op":"c","after":{"id":%d},"source":{"db":"d","table":"t"}}`+"\n", sent)) // await tells of an exit
			sent++
			time.Sleep(50 * time.Millisecond)
			return done()
		})
	}
	// A start is not tried again, so the endpoint fails only once a record is committed.
	sendUntil(func() bool { return topicSetting(t, broker, "oauth.d.t", "retention.ms") != "" })
	live.await(func() bool { return len(committed(t, broker, "oauth.")) > 0 })
	isDown.Store(true)
	sendUntil(func() bool { return refused.Load() >= 4 })
	isDown.Store(false)
	must(t, input.Close())
	r := live.wait()
	r.expect()
	if !strings.Contains(r.stderr, "cannot be renewed") || strings.Contains(r.stderr, "eyJ") {
		t.Errorf("the log lacks the failure, or has a token: %s", r.stderr)
	}
	var want []string
	for id := range sent {
		want = append(want, fmt.Sprintf(`0 null {"id":%d}`, id))
	}
	expectMessages(t, committed(t, broker, "oauth."), want...)

	once := func(url string) *process { return convertOneEvent(t, "--name", "once", "--to", "kafka://"+url) }
	login := "client:" + testenv.Password + "@"
	once("client:wrong@"+address+"cdc").start().wait().fails(1, "401 invalid_client", "secret")
	once(login+address+"other").start().wait().fails(1, "SASL_AUTHENTICATION_FAILED", "audience")
	once(login+untrusting).start().wait().fails(1, "certificate", "oauth-ca")
	byCommand := once(secure + "?tls=false&sasl=OAUTHBEARER")
	byCommand.Env = append(byCommand.Env, "PLAINROW_KAFKA_TOKEN_COMMAND=echo "+unsignedToken("cdc"))
	byCommand.start().wait().expect()
	if messages := committed(t, broker, "once."); len(messages) != 1 {
		t.Errorf("a token from a command gives %d messages", len(messages))
	}
}
