package test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/external/s3"
	"github.com/plainrow/plainrow/internal/testenv"
)

// bucketPlace is a prefix of one test.
type bucketPlace struct {
	t      *testing.T
	store  *testenv.Seaweed
	client *s3.Client
	root   s3.Location
	// spill is where the processes have their caches.
	spill string
}

func newBucketPlace(d *database, store *testenv.Seaweed) *bucketPlace {
	keys := s3.Keys{ID: testenv.SeaweedKeyID, Secret: testenv.SeaweedSecret}
	client, err := s3.New(d.t.Context(), s3.Config{Endpoint: store.Endpoint(), Region: testenv.SeaweedRegion, Keys: keys})
	must(d.t, err)
	return &bucketPlace{d.t, store, client, s3.Location{Bucket: testenv.SeaweedBucket, Key: d.name}, d.t.TempDir()}
}

func (b *bucketPlace) url(name string) string { return b.root.Join(name).String() }

func (b *bucketPlace) prepare(arguments ...string) *process {
	p := prepare(b.t, arguments...)
	p.Env = slices.Concat(p.Env, b.store.Env(), []string{"TMPDIR=" + b.spill})
	p.Dir = b.t.TempDir()
	return p
}

func (b *bucketPlace) run(arguments ...string) result { return b.prepare(arguments...).start().wait() }

func (b *bucketPlace) succeed(arguments ...string) string {
	b.t.Helper()
	r := b.run(arguments...)
	if r.status != 0 {
		b.t.Fatalf("%s: exit status %d: %s%s", arguments[0], r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

func (b *bucketPlace) list(name string) (objects []s3.Object) {
	for object, err := range b.client.List(b.t.Context(), b.root.Join(name)) {
		must(b.t, err)
		objects = append(objects, object)
	}
	return objects
}

// download copies an output to a directory.
func (b *bucketPlace) download(name string) string {
	folder := b.t.TempDir()
	for _, object := range b.list(name + "/") {
		reader, err := b.client.Open(b.t.Context(), object.Location)
		must(b.t, err)
		content, err := io.ReadAll(reader)
		must(b.t, err)
		must(b.t, reader.Close())
		path := filepath.Join(folder, strings.TrimPrefix(object.Key, b.root.Join(name).Key))
		must(b.t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(b.t, os.WriteFile(path, content, 0o600))
	}
	return folder
}

func isMySQL84(kind testenv.Kind) bool { return kind == testenv.MySQL }

// TestS3Formats changes the compression between runs, and verifies while records are only in pieces.
func TestS3Formats(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL84, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		b := newBucketPlace(d, servers.Seaweed(t))
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9)); INSERT INTO t VALUES (1, 'one')")
		var outputs []string
		for _, format := range []string{"flat", "debezium", "csv", "avro", "protobuf", "parquet"} {
			outputs = append(outputs, "--to", format+"="+b.url(format))
		}
		command := func(name string, flags ...string) []string {
			return slices.Concat([]string{name, d.url()}, outputs, flags)
		}
		b.succeed(command("check")...)
		if made := b.list(""); made != nil {
			t.Errorf("check has left %v", made)
		}
		b.succeed(command("run", "--until", "caught-up", "--compression", "gzip")...)

		running := b.prepare(command("run", "--compression", "zstd", "--commit-every", "200ms", "--file-age", "1h")...).start()
		running.awaitLog("msg=started")
		d.exec("INSERT INTO t VALUES (2, 'two')")
		b.succeed(command("verify")...)
		if visible := b.list("flat/" + d.name); len(visible) != 1 {
			t.Errorf("checkpoints have made files: %v", visible)
		}
		running.signal(os.Kill)
		d.exec("INSERT INTO t VALUES (3, 'three')")
		if r := b.run(command("verify", "--wait", "1ms")...); r.status == 0 {
			t.Errorf("verify has not missed a row: %s", r.stdout)
		}

		b.succeed(command("run", "--until", "caught-up")...)
		b.succeed(command("verify")...)
		var endings []string
		for _, object := range b.list("csv/" + d.name) {
			endings = append(endings, filepath.Ext(object.Key))
		}
		if !slices.Equal(endings, []string{".gz", ".zst", ".csv"}) {
			t.Errorf("the files end in %q", endings)
		}
		if records := readWithPython(t, "parquet", b.download("parquet")); len(records) != 3 {
			t.Errorf("PyArrow reads %v", records)
		}
		b.run(command("run", "--name", "other")...).fails(1, "belongs to another pipeline")
		b.succeed(command("drop")...)
	})
}

func TestS3Commands(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL84, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		b := newBucketPlace(d, servers.Seaweed(t))
		d.exec("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
		requireRecords := func(name string, want int) {
			t.Helper()
			if got := parseRecords(t, readDirectory(t, b.download(name))); len(got) != want {
				t.Errorf("%s has the records %v", name, got)
			}
		}

		local := t.TempDir()
		b.succeed("run", d.url(), "--to", b.url("beside"), "--to", "debezium="+local, "--until", "caught-up")
		requireRecords("beside", 1)
		if states := b.list("beside/.plainrow/"); states != nil {
			t.Errorf("beside a directory, the bucket has %v", states)
		}

		events := filepath.Join(t.TempDir(), "events.jsonl")
		must(t, os.WriteFile(events, []byte(readDirectory(t, local)), 0o600))
		for range 2 {
			b.succeed("convert", events, "--to", b.url("converted"))
			requireRecords("converted", 1)
		}

		host, port, _ := strings.Cut(server.Address, ":")
		script := filepath.Join(t.TempDir(), "job.sql")
		must(t, os.WriteFile(script, []byte(`
			CREATE TABLE s (id INT, PRIMARY KEY (id) NOT ENFORCED) WITH ('connector' = 'mysql-cdc',
				'hostname' = '`+host+`', 'port' = '`+port+`', 'username' = '`+testenv.User+`',
				'password' = '`+testenv.Password+`', 'database-name' = '`+d.name+`', 'table-name' = 't');
			CREATE TABLE f (id INT) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '`+b.url("sql")+`/');
			INSERT INTO f SELECT * FROM s;`), 0o600))
		b.succeed("sql", "-f", script, "--until", "caught-up")
		requireRecords("sql", 1)

		ddl := b.succeed("schema", d.url(), "--for", "hive", "--to", "avro="+b.url("hive"))
		if want := "'s3a://files/" + d.name + "/hive/" + d.name + ".t'"; !strings.Contains(ddl, want) {
			t.Errorf("the statements lack %s:\n%s", want, ddl)
		}

		b.run("run", d.url(), "--to", "s3://absent/x").fails(1, "no such bucket")
		b.run("run", d.url(), "--to", b.url("x"), "--compression", "snappy").fails(2, "use gzip or zstd")
		b.run("run", d.url(), "--compression", "gzip").fails(2, "needs an output of files")
		b.run("run", d.url(), "--format", "parquet").fails(2, "whole files", "standard output")
		b.run("run", d.url(), "--to", "parquet=kafka://127.0.0.1:1").fails(2, "whole files", "Kafka")
		if left, _ := filepath.Glob(filepath.Join(b.spill, "plainrow-s3-*")); left != nil {
			t.Errorf("clean exits have left %v", left)
		}
	})
}
