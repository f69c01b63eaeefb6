package consumerddl

import (
	"strings"
)

// connector is the options that say where the records are.
func (t *flinkTable) connector() [][2]string {
	if t.Kafka == nil {
		return [][2]string{{"connector", "filesystem"}, {"path", t.Place}, {"source.monitor-interval", "10s"}}
	}
	options := [][2]string{
		{"connector", "kafka"},
		{"topic", t.Place},
		{"properties.bootstrap.servers", strings.Join(t.Kafka.Brokers, ",")},
		{"properties.isolation.level", "read_committed"},
		{"scan.startup.mode", "earliest-offset"},
	}
	return append(options, t.security()...)
}

func (t *flinkTable) options() []string {
	asJSON := [][2]string{{"format", "json"}, {"json.timestamp-format.standard", "ISO-8601"}}
	return spellOptions(append(t.connector(), asJSON...))
}

func spellOptions(options [][2]string) (lines []string) {
	for _, option := range options {
		lines = append(lines, quoteString(option[0])+" = "+quoteString(option[1]))
	}
	return lines
}

func (t *flinkTable) security() [][2]string {
	encrypted, mechanism := t.Kafka.Security()
	if mechanism == "" && !encrypted {
		return nil
	}
	protocol := "PLAINTEXT"
	if encrypted {
		protocol = "SSL"
	}
	if mechanism == "" {
		return [][2]string{{"properties.security.protocol", protocol}}
	}
	module := "scram.ScramLoginModule"
	if mechanism == "PLAIN" {
		module = "plain.PlainLoginModule"
	}
	login := "org.apache.kafka.common.security." + module + ` required username="FILL IN" password="FILL IN";`
	var more [][2]string
	if mechanism == "OAUTHBEARER" {
		const classes = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLogin"
		login = classes + `Module required clientId="FILL IN" clientSecret="FILL IN";`
		more = [][2]string{
			{"properties.sasl.login.callback.handler.class", classes + "CallbackHandler"},
			{"properties.sasl.oauthbearer.token.endpoint.url", "FILL IN"},
		}
	}
	return append([][2]string{
		{"properties.security.protocol", "SASL_" + protocol},
		{"properties.sasl.mechanism", mechanism},
		{"properties.sasl.jaas.config", login},
	}, more...)
}
