package importer

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// kafkaOutput is the URL of Kafka in parts.
type kafkaOutput struct {
	user, brokers string
	query         url.Values
}

var (
	brokersForm = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}(,([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5})*$`)
	// A broker may be listed with the name of its listener.
	brokerNoise = regexp.MustCompile(`\w+://|\s`)
	jaasOption  = regexp.MustCompile(`([\w.]+)\s*=\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s;]*)`)

	endpointForm  = regexp.MustCompile(`^https://[\w.-]+(:\d{1,5})?/[\w./-]*$`)
	extensionName = regexp.MustCompile(`^extension_([A-Za-z]+)$`)
	plainASCII    = regexp.MustCompile(`^[ -~]*$`)
)

// readKafka takes the settings of a Java client that reach and log in to a cluster.
func readKafka(o options) *kafkaOutput {
	k := &kafkaOutput{query: url.Values{}}
	if e := o.take("bootstrap.servers"); e != nil {
		e.value = brokerNoise.ReplaceAllString(e.value, "")
		k.brokers = urlPart(o, "bootstrap.servers", brokersForm)
	}
	k.readSecurity(o)
	return k
}

func (k *kafkaOutput) readSecurity(o options) {
	protocol := o.choose("security.protocol", "plaintext", "ssl", "sasl_plaintext", "sasl_ssl")
	switch protocol {
	case "ssl", "sasl_ssl":
		k.query.Set("tls", "true")
	case "sasl_plaintext":
		k.query.Set("tls", "false")
	}
	if strings.HasPrefix(protocol, "sasl") {
		k.readLogin(o)
	}
	if strings.EqualFold(o.peek("ssl.truststore.type"), "PEM") && o.peek("ssl.truststore.location") != "" {
		k.query.Set("ssl-ca", o.get("ssl.truststore.location"))
		o.drop("ssl.truststore.type")
	}
	if o.drop("ssl.truststore.* ssl.keystore.* ssl.key.*") {
		o.step("Convert Kafka's certificates and keys to PEM files, " +
			"and name them in its URL as ssl-ca, ssl-cert and ssl-key.")
	}
	o.skip("ssl.* sasl.*")
}

// readLogin takes no secret from the line for JAAS.
func (k *kafkaOutput) readLogin(o options) {
	mechanism := o.choose("sasl.mechanism", "scram-sha-512", "scram-sha-256", "plain", "oauthbearer")
	k.query.Set("sasl", mechanism)
	if o.raw("sasl.mechanism") == "" {
		o.refuse("sasl.mechanism", "is missing, which means Kerberos; that has no equal")
	}
	jaas := map[string]string{}
	for _, found := range jaasOption.FindAllStringSubmatch(o.raw("sasl.jaas.config"), -1) {
		jaas[found[1]] = cmp.Or(jaas[found[1]], strings.Trim(found[2], `"'`))
	}
	user := jaas["username"]
	if mechanism == "oauthbearer" {
		k.readOAuth(o, jaas)
		user = cmp.Or(o.raw("sasl.oauthbearer.client.credentials.client.id"), jaas["clientId"])
	}
	k.user = escape(user)
	if user == "" || placeholder.MatchString(user) {
		k.user = "${KAFKA_USER}"
		o.step("Set KAFKA_USER in the environment to Kafka's user.")
	}
	o.step("Put Kafka's password into PLAINROW_KAFKA_PASSWORD.")
}

func (k *kafkaOutput) readOAuth(o options, jaas map[string]string) {
	endpoint := o.get("sasl.oauthbearer.token.endpoint.url")
	if !endpointForm.MatchString(endpoint) {
		o.refuse("sasl.mechanism", "needs an https URL in sasl.oauthbearer.token.endpoint.url; for other tokens, "+
			"leave the login out, and add sasl=oauthbearer to Kafka's URL and PLAINROW_KAFKA_TOKEN_COMMAND")
	}
	k.query.Set("oauth-url", endpoint)
	parameters := map[string]string{"oauth-scope": cmp.Or(o.raw("sasl.oauthbearer.scope"), jaas["scope"])}
	for name, value := range jaas {
		if found := extensionName.FindStringSubmatch(name); found != nil {
			parameters["oauth-extension."+found[1]] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		value := parameters[name]
		if placeholder.MatchString(value) || !plainASCII.MatchString(value) {
			o.step("Add " + name + " to Kafka's URL.")
		} else if value != "" {
			k.query.Set(name, value)
		}
	}
}

// readProducer takes the rest of a producer's settings.
func (k *kafkaOutput) readProducer(o options) {
	if o.raw("compression.type") != "" {
		k.query.Set("compression", o.choose("compression.type", "none", "gzip", "snappy", "lz4", "zstd"))
	}
	o.refuseAll("partitioner.class interceptor.classes", "plainrow runs no Java classes")
	o.skip(`acks batch.size buffer.memory client.* compression.*.level *.ms enable.idempotence *.bytes retries
		max.in.flight.requests.per.connection max.request.size key.serializer value.serializer transactional.id`)
}

func (k *kafkaOutput) url() string {
	account := ""
	if k.user != "" {
		account = k.user + "@"
	}
	return "kafka://" + account + k.brokers + encodeQuery(k.query)
}

const sharedTopicsStep = "plainrow refuses topics that hold another program's records. " +
	"To go on in the same topics, stop the old pipeline, and add shared=true to Kafka's URL."
