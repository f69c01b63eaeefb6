package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/files"
	"github.com/plainrow/plainrow/internal/sink/kafka"
	"github.com/plainrow/plainrow/internal/sink/stdout"
	"github.com/plainrow/plainrow/internal/sink/table/clickhouse"
	"github.com/plainrow/plainrow/internal/sink/table/database"
	"github.com/plainrow/plainrow/internal/sink/table/mysql"
	"github.com/plainrow/plainrow/internal/sink/table/postgres"
)

// destinations registers what --to can name. The first that knows an address takes it.
var destinations = []sink.Parse{
	stdout.Parse,
	kafka.Parse,
	database.Parser(postgres.ParseURL, "postgres", "postgresql"),
	database.Parser(mysql.ParseURL, "mysql", "mariadb"),
	database.Parser(clickhouse.ParseURL, "clickhouse"),
	parseS3,
	refuseSlips,
	files.Parse,
}

// formatPrefix leaves a path such as ./day=1 alone.
var formatPrefix = regexp.MustCompile(`^([A-Za-z]+)=(.*)$`)

// SplitTo parts a --to into its format, which may be empty, and its address.
func SplitTo(text string) (formatName, address string) {
	match := formatPrefix.FindStringSubmatch(text)
	if match == nil {
		return "", text
	}
	return match[1], match[2]
}

// ParseOutput reads a --to. usual is the format of one that names none. The output has no queries.
func (s *Spec) ParseOutput(text string, usual sink.Format) (Output, error) {
	prefix, address := SplitTo(text)
	if IsIceberg(text) {
		destination, err := parseIceberg(address, s.sinkOptions(text, usual))
		return Output{Destination: destination, Format: usual, IsIceberg: true}, err
	}
	if strings.EqualFold(prefix, "clickhouse") {
		return Output{}, errors.New("--to: for ClickHouse, " + clickHouseUsage)
	}
	chosen := usual
	if prefix != "" {
		if _, err := Formats.Parse("--to: the format", prefix); err != nil {
			return Output{}, fmt.Errorf("%w, or iceberg for tables, "+
				"or write a directory with = in its name as ./NAME", err)
		}
		name, err := parseFormat("--to: the format", prefix)
		if err != nil {
			return Output{}, err
		}
		chosen = s.Format(name)
	}
	for _, parse := range destinations {
		destination, err := parse(address, s.sinkOptions(text, chosen))
		if err != nil {
			return Output{}, err
		}
		if destination == nil {
			continue
		}
		if prefix != "" && destination.Needs().HoldsTables {
			return Output{}, fmt.Errorf("--to: %s holds tables, so it takes no format", destination)
		}
		return Output{Destination: destination, Format: chosen, IsClickHouse: hasScheme(address, "clickhouse")}, nil
	}
	return Output{}, errors.New("--to takes -, a directory, s3://bucket/prefix, kafka://host:port, " +
		"postgres://user@host/db, mysql://user@host/db, clickhouse://user@host/db, " +
		"iceberg=DIR or iceberg=https://host/path")
}

func (s *Spec) sinkOptions(to string, format sink.Format) sink.Options {
	return sink.Options{
		Name:            s.Name,
		Format:          format,
		Timeout:         s.given.Timeout,
		Log:             s.Log,
		Stdout:          s.given.Stdout,
		FileSize:        s.given.FileSize,
		FileAge:         s.given.FileAge,
		Compression:     s.Records.Compression,
		OtherFormats:    s.finishedFormats(),
		KafkaPassword:   s.given.KafkaPassword,
		SchemaRegistry:  s.SchemaRegistry,
		Password:        s.given.ToPassword,
		PasswordCommand: secret.Command{Option: "--to-password-command", Text: s.given.ToPasswordCommand},
		KeepsDeleted:    s.KeepsDeleted,
		SpillDir:        s.given.SpillDir,
		PartitionBy:     func(namespace, table string) string { return s.partitionBy(to, namespace, table) },
		OrderBy:         s.orderBy,
		KeepSnapshots:   s.given.KeepSnapshots,
	}
}
