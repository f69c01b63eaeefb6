package spec

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/program"
)

const mysqlURL = "mysql://u@127.0.0.1:1/shop"

func mustCompile(t *testing.T, request Request) *Spec {
	t.Helper()
	if request.Events == nil {
		request.Config.Source = mysqlURL
	}
	s, err := Compile(request)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheSourceIsAskedForWhatAnyOutputNeeds(t *testing.T) {
	stream, err := program.New(nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		request Request
		want    sink.Needs
	}{
		"flat":    {Request{}, sink.Needs{}},
		"meta":    {Request{Config: Config{Meta: []string{"all"}}}, sink.Needs{Details: true}},
		"where":   {Request{Config: Config{Where: "id > 1"}}, sink.Needs{OldRows: true}},
		"program": {Request{Program: stream}, sink.Needs{OldRows: true, EarlyStop: true}},
		"avro":    {Request{Config: Config{To: []string{"avro=d"}}}, sink.Needs{TableNames: true, FixedColumns: true}},
		"debezium last": {
			Request{Config: Config{To: []string{"kafka://b:9092", "debezium=-"}, IncludeSchemaChanges: true}},
			sink.Needs{OldRows: true, Details: true, Definitions: true, Layouts: true, Places: true, TableNames: true},
		},
		"debezium first": {
			Request{Config: Config{To: []string{"debezium=-", "kafka://b:9092"}, IncludeSchemaChanges: true}},
			sink.Needs{OldRows: true, Details: true, Definitions: true, Layouts: true, Places: true, TableNames: true},
		},
	} {
		c.want.CommitEvery = sink.UsualCommitEvery
		if got := mustCompile(t, c.request).SourceNeeds(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestWhereTheStateIs(t *testing.T) {
	for _, c := range []struct {
		config            Config
		directory, holder string
	}{
		{Config{}, "", ""},
		{Config{State: "s"}, "s", ""},
		{Config{To: []string{"-", "csv=a", "b"}}, "a/.plainrow", ""},
		{Config{To: []string{"a"}, State: "s"}, "s", ""},
		{Config{To: []string{"a", "kafka://one:9092", "kafka://two:9092"}}, "a/.plainrow", "one:9092"},
	} {
		s := mustCompile(t, Request{Config: c.config})
		holder := s.StateHolder()
		if s.StateDir != c.directory || (holder == nil) != (c.holder == "") {
			t.Errorf("%v: the state is in %q, or with %v", c.config.To, s.StateDir, holder)
		}
		if holder != nil && !strings.Contains(holder.String(), c.holder) {
			t.Errorf("%v: %s holds the state", c.config.To, holder)
		}
	}
}

func TestChoicesTakeAnyLetterCase(t *testing.T) {
	lower := Config{Until: "caught-up", Format: "csv", Decimals: "string", Binary: "hex", NewOutputs: "changes"}
	upper := Config{Until: "Caught-Up", Format: "CSV", Decimals: "STRING", Binary: "Hex", NewOutputs: "CHANGES"}
	var remembered []string
	for _, c := range []Config{lower, upper} {
		s := mustCompile(t, Request{Config: c})
		if !s.Reading.UntilCaughtUp || !s.Records.Style.HexBinary || s.NewOutputs != GiveOnlyChanges {
			t.Errorf("%+v is not heeded", c)
		}
		text, err := s.Settings([]string{"-"}).Marshal(nil)
		if err != nil {
			t.Fatal(err)
		}
		remembered = append(remembered, string(text))
	}
	if remembered[0] != remembered[1] || !strings.Contains(remembered[0], `"the format":{"text":"csv"}`) {
		t.Errorf("the state would remember\n%s and\n%s", remembered[0], remembered[1])
	}
}

func TestMistakesAreConfigErrors(t *testing.T) {
	for want, c := range map[string]Config{
		"--decimals float: use number or string":                            {Decimals: "float"},
		"--to: the format xml: use flat or debezium":                        {To: []string{"xml=out"}},
		"--to takes -, a directory, s3":                                     {To: []string{"ftp://host"}},
		`without Iceberg; add import _ "github.com/plainrow/plainrow/lake"`: {To: []string{"iceberg=lake"}},
		"without S3; add import":                                            {To: []string{"csv=s3://bucket/prefix"}},
		"without Parquet; add import":                                       {To: []string{"parquet=out"}},
		"built without Parquet":                                             {Format: "parquet"},
		"is no format of records; write --to iceberg=DIR":                   {Format: "iceberg"},
		"Iceberg holds tables, so it takes no format":                       {To: []string{"avro=iceberg=lake"}},
		"for Iceberg tables, write --to iceberg=DIR":                        {To: []string{"iceberg://host"}},
		"iceberg=https://host/path for a REST catalog":                      {To: []string{"https://host/catalog"}},
		"needs a place for the tables":                                      {To: []string{"iceberg="}},
		"a bucket as s3://bucket":                                           {To: []string{"s3:/bucket"}},
		"write a bucket as s3://":                                           {To: []string{"s3a://bucket"}},
		"looks like a broker":                                               {To: []string{"host:9092"}},
		"CSV needs its header":                                              {To: []string{"csv=kafka://b:9092"}},
		"avro on Kafka needs --schema-registry":                             {To: []string{"avro=kafka://b:9092"}},
		"need an output in the debezium format":                             {IncludeKeys: true},
		"--meta nothing: use all, none or some of op":                       {Meta: []string{"nothing"}},
		"needs an output in the flat format":                                {IncludeSchemaChanges: true, To: []string{"avro=d"}},
		"with the field op":                                                 {IncludeSchemaChanges: true, Meta: []string{"none"}},
		"writes SQL text": {
			IncludeSchemaChanges: true, To: []string{"d", "debezium=-"}, MaskKey: "../../transform/mask/testdata/format1.json",
		},
		"need --mask-key":             {Mask: []string{"phone"}},
		"--where: ":                   {Where: "id >"},
		"--tables":                    {Tables: []string{"("}},
		"are for PostgreSQL":          {Slot: "s"},
		"a database describes itself": {Catalog: mysqlURL},
	} {
		c.Source = mysqlURL
		_, err := Compile(Request{Config: c})
		if _, isMistake := errors.AsType[*ConfigError](err); !isMistake || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a ConfigError with %q", err, want)
		}
	}
}

func TestOtherSpellingsOfClickHouseAreExplained(t *testing.T) {
	for _, to := range []string{
		"https://u:secret@h:8443/db", "jdbc:clickhouse://h/db", "jdbc:ch:https://h/db", "ch://h/db",
		"clickhouses://h/db", "clickhouse+http://h/db", "clickhouse:/h/db", "clickhouse=https://h/db",
	} {
		_, err := Compile(Request{Config: Config{Source: mysqlURL, To: []string{to}}})
		if err == nil || !strings.Contains(err.Error(), clickHouseUsage) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v", to, err)
		}
	}
}

func TestTermsNeedAnOutputThatHeedsThem(t *testing.T) {
	clickHouse, iceberg, other := Output{IsClickHouse: true}, Output{IsIceberg: true}, Output{}
	for _, c := range []struct {
		entry  TableFilter
		output Output
		want   string
	}{
		{TableFilter{orderBy: "a, day(b)", partitionBy: "month(b)"}, clickHouse, "<nil>"},
		{TableFilter{partitionBy: "month(b)"}, iceberg, "<nil>"},
		{TableFilter{orderBy: "a"}, iceberg, "order-by needs an output of ClickHouse"},
		{TableFilter{partitionBy: "a"}, other, "partition-by needs an output of Iceberg or ClickHouse"},
		{TableFilter{orderBy: "a DESC"}, clickHouse, "order-by: a comma is missing"},
		{TableFilter{partitionBy: "toYYYYMM(b)"}, clickHouse, "partition-by: there is no transform"},
	} {
		if got := fmt.Sprint(c.entry.checkTerms([]Output{other, c.output})); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v gives %s", c.entry, got)
		}
	}
}
