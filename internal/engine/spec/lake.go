package spec

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/sink"
)

// LakeParts are the outputs whose libraries are too large to link into every program.
type LakeParts struct {
	// Iceberg gets what follows iceberg= in --to.
	Iceberg sink.Parse
	// S3 gets an address that begins with s3://.
	S3      sink.Parse
	Parquet func(*Spec) sink.Format
}

// Lake is empty unless the program imports the package lake, whose init sets it.
var Lake LakeParts

// icebergPrefix stands in --to where a format would.
const icebergPrefix = "iceberg"

const icebergUsage = "write --to iceberg=DIR for a folder, or --to iceberg=https://host/path for a REST catalog"

// IsIceberg reports whether a --to names Iceberg tables.
func IsIceberg(to string) bool {
	prefix, _ := SplitTo(to)
	return strings.EqualFold(prefix, icebergPrefix)
}

func notLinked(part string) error {
	return fmt.Errorf(`this program is built without %s; add import _ "github.com/plainrow/plainrow/lake"`, part)
}

func parseIceberg(address string, options sink.Options) (sink.Destination, error) {
	if address == "" || address == "-" {
		return nil, errors.New("--to iceberg= needs a place for the tables; " + icebergUsage)
	}
	if Lake.Iceberg == nil {
		return nil, notLinked("Iceberg")
	}
	return Lake.Iceberg(address, options)
}

func parseS3(address string, options sink.Options) (sink.Destination, error) {
	if !hasScheme(address, "s3") {
		return nil, nil
	}
	if Lake.S3 == nil {
		return nil, notLinked("S3")
	}
	return Lake.S3(address, options)
}

func parquetFormat(s *Spec) sink.Format { return Lake.Parquet(s) }

// parseFormat is Formats.Parse for a format that is to be used.
func parseFormat(option, text string) (format.Name, error) {
	if strings.EqualFold(text, icebergPrefix) {
		return "", fmt.Errorf("%s %s: Iceberg holds tables, and is no format of records; %s",
			option, text, icebergUsage)
	}
	name, err := Formats.Parse(option, text)
	if name == format.Parquet && Lake.Parquet == nil {
		return "", notLinked("Parquet")
	}
	return name, err
}

const clickHouseUsage = "write --to clickhouse://user@host:8443/db, " +
	"or clickhouse://user@host:8123/db?tls=false for plain HTTP"

// clickHouseSlip matches the ways in which other programs spell the address of ClickHouse.
var clickHouseSlip = regexp.MustCompile(`(?i)^(?:jdbc:)?(?:clickhouse(?:s|db|\+\w+)?:|ch:(?:\w+:)?//)`)

// refuseSlips is a sink.Parse that takes no address. It explains those that were meant for a lake or for ClickHouse.
func refuseSlips(address string, _ sink.Options) (sink.Destination, error) {
	switch {
	case IsIceberg(address):
		return nil, errors.New("--to: Iceberg holds tables, so it takes no format; " + icebergUsage)
	case strings.HasPrefix(strings.ToLower(address), icebergPrefix+":"):
		return nil, errors.New("--to: for Iceberg tables, " + icebergUsage)
	case hasScheme(address, "http", "https"):
		return nil, errors.New("--to: for Iceberg tables, " + icebergUsage + "; for ClickHouse, " + clickHouseUsage)
	case clickHouseSlip.MatchString(address):
		return nil, errors.New("--to: for ClickHouse, " + clickHouseUsage)
	case hasScheme(address, "s3a", "s3n"), strings.HasPrefix(strings.ToLower(address), "s3:"):
		return nil, errors.New("--to: write a bucket as s3://bucket/prefix")
	}
	return nil, nil
}

func hasScheme(address string, schemes ...string) bool {
	for _, scheme := range schemes {
		if strings.HasPrefix(strings.ToLower(address), scheme+"://") {
			return true
		}
	}
	return false
}
