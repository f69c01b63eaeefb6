package script

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// route finds where and how an INSERT INTO writes.
func (s *Script) route(q *Query) error {
	o := &options{table: q.Target, asked: []string{"connector"}}
	switch connector := connectorOf(q.Target); connector {
	case "print":
		q.To = "-"
		if o.is("standard-error") {
			o.failf("standard-error", "is not supported, since records go to standard output")
		}
		return o.finish(s, printTuning)
	case "filesystem":
		q.To = format(o, "format", "json", "debezium-json", "csv", "avro", "parquet") + "=" + directory(o)
		return o.finish(s, fileTuning)
	case "kafka", "upsert-kafka":
		s.routeToKafka(q, o, connector == "upsert-kafka")
		return o.finish(s, kafkaTuning)
	case "jdbc":
		s.routeToDatabase(q, o)
		return o.finish(s, jdbcTuning)
	case "iceberg":
		routeToIceberg(q, o)
		return o.finish(s, icebergTuning)
	case "":
		return syntax.Errorf(q.Target.Line, "table %s has no 'connector'", q.Target.Name)
	default:
		return needsFlink(o.line("connector"),
			"writing to a connector other than jdbc, iceberg, kafka, upsert-kafka, filesystem and print")
	}
}

func format(o *options, key string, choices ...string) string {
	name := o.choose(key, choices...)
	return cmp.Or(map[string]string{"json": "flat", "debezium-json": "debezium"}[name], name)
}

// s3Scheme matches the names that Flink has for S3.
var s3Scheme = regexp.MustCompile(`^s3[ap]?://`)

func directory(o *options) string {
	path := o.require("path")
	if o.table.PartitionedBy != nil {
		o.fail(needsFlink(o.table.Line, "writing partitions"))
	}
	if scheme := s3Scheme.FindString(path); scheme != "" {
		return "s3://" + strings.TrimSuffix(path[len(scheme):], "/")
	}
	if rest, isURL := strings.CutPrefix(path, "file:"); isURL {
		path = rest
	} else if strings.Contains(path, "://") {
		o.fail(needsFlink(o.line("path"), "writing to another file system than the local one and S3"))
	}
	if path = filepath.Clean(path); path == "-" {
		return "./-"
	}
	return path
}

var (
	topicName = regexp.MustCompile(`^[\w.-]{1,249}$`)
	jaasPart  = regexp.MustCompile(`(username|password)\s*=\s*"((?:\\.|[^"\\])*)"`)
	escaped   = regexp.MustCompile(`\\(.)`)
)

func (s *Script) routeToKafka(q *Query, o *options, upserts bool) {
	parameters := url.Values{"topic": {o.require("topic")}}
	if !topicName.MatchString(parameters.Get("topic")) {
		o.failf("topic", "must be the name of one topic")
	}
	setIfAny(parameters, "shared", o.get("shared"))
	formatKey := "value.format"
	if o.get("format") != "" {
		formatKey = "format"
	}
	o.choose("key.format", "json")
	q.Upserts = upserts
	if upserts {
		parameters.Set("tombstones", "true")
		if q.Target.Key == nil {
			o.fail(syntax.Errorf(q.Target.Line, "table %s needs a PRIMARY KEY for upsert-kafka", q.Target.Name))
		}
	}
	if fields := o.get("key.fields"); fields != "" {
		q.Target.Key = strings.Fields(strings.ReplaceAll(fields, ";", " "))
		o.fail(checkColumns(q.Target))
	}
	brokers := strings.ReplaceAll(o.require("properties.bootstrap.servers"), " ", "")
	name := format(o, formatKey, "json", "debezium-json")
	login := kafkaLogin(o, parameters)
	q.To = name + "=kafka://" + login + brokers + "?" + parameters.Encode()
}

// kafkaLogin returns what precedes the host in a URL.
func kafkaLogin(o *options, parameters url.Values) string {
	protocol := o.choose("properties.security.protocol", "plaintext", "ssl", "sasl_plaintext", "sasl_ssl")
	for _, name := range []string{"ssl-ca", "ssl-cert", "ssl-key"} {
		setIfAny(parameters, name, o.get(name))
	}
	if strings.HasSuffix(protocol, "ssl") {
		parameters.Set("tls", "true")
	} else if protocol == "sasl_plaintext" {
		parameters.Set("tls", "false")
	}
	login := map[string]string{}
	for _, part := range jaasPart.FindAllStringSubmatch(o.get("properties.sasl.jaas.config"), -1) {
		login[part[1]] = escaped.ReplaceAllString(part[2], "$1")
	}
	if !strings.HasPrefix(protocol, "sasl") {
		return ""
	}
	setIfAny(parameters, "sasl", o.get("properties.sasl.mechanism"))
	if login["username"] == "" {
		o.failf("properties.sasl.jaas.config", `needs a username="..."`)
	}
	return url.UserPassword(login["username"], login["password"]).String() + "@"
}
