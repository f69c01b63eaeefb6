package test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/transform/mask"
)

func newKey(t *testing.T) string {
	key := filepath.Join(t.TempDir(), "mask.key")
	run(t, "keygen", key).expect()
	return key
}

func unmask(t *testing.T, key, text string) result {
	p := prepare(t, "unmask", "--mask-key", key)
	p.Stdin = strings.NewReader(text)
	return p.start().wait()
}

// secret is in every masked value of these tests.
const secret = "1380013800"

// mustHide searches for the secret as text, in hex, and in base64 at each alignment.
func mustHide(t *testing.T, where, content string) {
	t.Helper()
	forms := []string{secret, hex.EncodeToString([]byte(secret))}
	for shift := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret[shift:]))[:8])
	}
	for _, form := range forms {
		if at := strings.Index(content, form); at >= 0 {
			t.Errorf("%s has the clear value: %q", where, content[max(0, at-100):min(len(content), at+50)])
		}
	}
}

func mustHideInFiles(t *testing.T, folder string) {
	t.Helper()
	must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(path) // a running pipeline may have renamed it
			mustHide(t, path, string(content))
		}
		return err
	}))
}

func TestClearValueAppearsNowhere(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d, broker, key, folder := newDatabase(t, server), sharedKafka(t), newKey(t), t.TempDir()
		d.exec(`CREATE TABLE people (phone VARCHAR(20) PRIMARY KEY, ID_CARD BIGINT, doc JSON, born DATE, headphone_qty INT, pad TEXT)`)
		raw, loosely, pad := "'infinity'", "", "repeat('x', 400)"
		rename := "RENAME COLUMN ID_CARD TO number"
		if isMySQL(server.Kind) {
			rename = "CHANGE ID_CARD number BIGINT"
			raw, loosely = "'0000-00-00'", "SET sql_mode = '';"
			d.exec("ALTER TABLE people MODIFY pad LONGTEXT")
			counts := []string{"SELECT 1 n"} // MySQL 5.7 has no WITH
			for n := 2; n <= 200; n++ {
				counts = append(counts, fmt.Sprint("SELECT ", n))
			}
			count := "(" + strings.Join(counts, " UNION ALL ") + ")"
			d.exec("INSERT INTO people SELECT CONCAT('" + secret + "', a.n * 1000 + b.n), NULL, NULL, NULL, 1, " + pad +
				" FROM " + count + " a, " + count + " b")
		} else {
			d.exec("ALTER TABLE people REPLICA IDENTITY FULL; INSERT INTO people SELECT '" + secret + "' || n, NULL, NULL, NULL, 1, " + pad + " FROM generate_series(1001, 41000) n")
		}
		masks := []string{"run", d.url(), "--mask-key", key, "--mask", "born", "--meta", "all"}
		toKafka := append(slices.Clone(masks), "--until", "caught-up", "--to", broker.URL()+"?tombstones=true", "--to", "debezium="+broker.URL()+"?topic={name}.old",
			"--to", "avro="+folder+"/avro", "--to", "protobuf="+folder+"/protobuf", "--to", "csv="+folder+"/csv", "--to", "-", "--dead-letter", folder+"/letters")
		said := run(t, toKafka...).stderr

		// A snapshot that is cut short has a key in its state. The unread pipe keeps it from finishing.
		cut := prepare(t, append(masks, "--state", folder+"/state", "--parallelism", "1")...)
		reader, writer, err := os.Pipe()
		must(t, err)
		cut.Stdout = writer
		cut.start()
		must(t, writer.Close())
		_, err = reader.Read(make([]byte, 1))
		must(t, err)
		said += cut.signal(os.Kill).stderr
		must(t, reader.Close())

		d.exec(loosely + fmt.Sprintf(`INSERT INTO people VALUES ('%s', %[1]s, '{"a":[{"userPhone":"%[1]s"}],"id_card":%[1]s,"has_phone":true}', %s, 2, '');
			UPDATE people SET headphone_qty = 3 WHERE ID_CARD IS NOT NULL; ALTER TABLE people `+rename+`;
			DELETE FROM people WHERE number IS NOT NULL`, secret, raw))
		r := run(t, toKafka...)
		want := fmt.Sprintf(`"phone":"%s","born":%q,"doc":{"a":[{"userPhone":"%[1]s"}],"id_card":%[1]s,"has_phone":true}`, secret, strings.Trim(raw, "'"))
		refreshed, logged := r.splitReads()
		if rows := strings.Count(refreshed.stdout, `"number":null`); rows != 40_000 {
			t.Errorf("the rename has refreshed %d rows", rows)
		}
		unmask(t, key, logged.stdout).expect(`{"op":"c","headphone_qty":2,`+want+"}", `{"op":"u",`+want+"}", `{"op":"d","number":"`+secret+`",`+want+"}")
		if records := logged.records(); records[0].field("phone") != records[2].field("number") {
			t.Errorf("equal values have the tokens %s and %s", records[0].field("phone"), records[2].field("number"))
		}
		d.exec("UPDATE people SET pad = repeat('y', 2000000) WHERE phone = '" + secret + "1001'")
		large := run(t, toKafka...)
		mustHide(t, "the output and the logs", said+r.stdout+r.stderr+large.stdout+large.stderr)
		if mustHideInFiles(t, folder); len(contents(t, folder+"/letters")) != 1 {
			t.Error("there is no dead letter to search")
		}
		var all strings.Builder
		for _, m := range append(readTopics(t, broker, d.name+".", kgo.ReadUncommitted()), readTopics(t, broker, "_plainrow."+d.name, kgo.ReadUncommitted())...) {
			all.Write(m.Key)
			all.Write(m.Value)
		}
		mustHide(t, "Kafka", all.String())
		run(t, "run", d.url(), "--to", broker.URL()).fails(1, "--mask-key")
		run(t, "run", d.url(), "--to", broker.URL(), "--mask-key", newKey(t)).fails(1, "another --mask-key")
	})
}

func TestMaskRulesAndRotation(t *testing.T) {
	t.Parallel()
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d, key := newDatabase(t, server), newKey(t)
		d.exec(`CREATE TABLE t (phone BIGINT PRIMARY KEY, email TEXT, a TEXT, b TEXT, c TEXT, phone_ok TINYINT, office_phone TEXT, doc JSON);
			INSERT INTO t VALUES (7, 'e"@x', '张三丰很好啊', 'same', 'same', 1, 'open', '{"pin":1,"x":{"pin":[2]},"email":"y"}')`)
		d.catchUp("--mask", "email").fails(2, "--mask-key")
		d.catchUp("--mask-key", key, "--mask", "emial").fails(1, "matches no column", "t.email")
		d.catchUp("--mask-key", key, "--mask", "phone=random").fails(1, "key", "encrypt or hash")
		run(t, "keygen", key).fails(1, "--rotate")
		flags := []string{"--mask-key", key, "--mask", "t.email=random", "--mask", "a=redact", "--mask", "b=hash", "--mask", "c=drop", "--no-mask", "office_phone", "--mask-json", "pin=drop"}
		first := d.catchUp(flags...)
		opened := `{"phone":"7","email":"e\"@x","a":"****好啊","c":"<absent>","phone_ok":1,"office_phone":"open","doc":{"x":{},"email":"y"}}`
		if unmask(t, key, first.stdout).expect(opened); !strings.HasPrefix(first.records()[0].text("b"), "hash1:") {
			t.Errorf("b is not hashed: %s", first.stdout)
		}
		unmask(t, newKey(t), first.stdout).fails(1, "line 1", "another key")

		run(t, "keygen", key, "--rotate").expect()
		d.catchUp(flags...).fails(1, "--resnapshot")
		again := d.catchUp(append(flags, "--resnapshot", "t")...)
		if unmask(t, key, first.stdout+again.stdout).expect(opened, `{"op":"t"}`, opened); again.records()[1].field("phone") == first.records()[0].field("phone") {
			t.Error("the new key is not in use")
		}
		d.exec("ALTER TABLE t MODIFY doc LONGTEXT; UPDATE t SET doc = ' {\"pin\": 1, \"phone\": \"" + secret + "\"}'")
		retyped := d.catchUp("--mask-key", key, "--no-mask", "office_phone")
		mustHide(t, "a document in a text column", retyped.stdout)
		document := `"doc":"{\"phone\":\"` + secret + `\"}"}`
		unmask(t, key, retyped.stdout).expect(`{"op":"u",`+document, `{"op":"r",`+document)

		d.exec(`ALTER TABLE t DROP b, DROP c, ADD b2 TEXT AFTER a, ADD c2 TEXT AFTER b2;
			UPDATE t SET b2 = 'same', c2 = 'same'`)
		d.catchUp(flags...).fails(1, "b2", "column b under", "=hash")
		flags = append(flags, "--mask", "b2=hash")
		d.catchUp(flags...).fails(1, "c2", "column c under", "=drop")
		flags = append(flags, "--mask", "c2=drop")
		d.catchUp(flags...).expect(`{"b2":` + again.records()[1].field("b") + `,"c2":"<absent>"}`)

		d.exec("ALTER TABLE t RENAME COLUMN email TO contact, RENAME TO u; UPDATE u SET phone_ok = 0")
		if r := d.catchUp(flags...); r.status != 0 || strings.Contains(r.stdout, "@x") || !strings.Contains(r.stdout, "contact") {
			t.Errorf("after a rename: %s%s", r.stdout, r.stderr)
		}
	})
}

func TestConvertMasks(t *testing.T) {
	t.Parallel()
	key, letters := newKey(t), filepath.Join(t.TempDir(), "letters")
	convert := func(flags ...string) result {
		p := prepare(t, append([]string{"convert", "--mask-key", key, "--dead-letter", letters}, flags...)...)
		p.Stdin = strings.NewReader(strings.ReplaceAll(`{"op":"u","before":{"phone":S,"has_phone":1,"doc":null},"after":{"phone":"S,","has_phone":1,"doc":"{\"phone\":\"S\\n\"}"},"source":{"table":"t","query":"SET S"}}
{"phone":"S"`, "S", secret) + "\n")
		return p.start().wait()
	}
	for format, want := range map[string]string{
		"flat":     `{"phone":"S,","has_phone":true,"doc":"{\"phone\":\"S\\n\"}",`,
		"debezium": `{"before":{"phone":S,"has_phone":1,"doc":null},"after":{"phone":"S,","has_phone":1,"doc":"{\"phone\":\"S\\n\"}"},`,
		"csv":      `"S,",true,"{""phone"":""S\n""}",`,
	} {
		r := convert("--format", format, "--meta", "all")
		if mustHide(t, format, r.stdout+r.stderr); !strings.Contains(unmask(t, key, r.stdout).stdout, strings.ReplaceAll(want, "S", secret)) {
			t.Errorf("%s: %s%s", format, unmask(t, key, r.stdout).stdout, r.stderr)
		}
	}
	mustHide(t, "the dead letters", contents(t, letters)[0])
	if got := unmask(t, key, contents(t, letters)[0]).stdout; got != strings.Repeat(`{"phone":"`+secret+"\"\n", 3) {
		t.Errorf("the dead letters are %q", got)
	}
	if r := convert("--mask", "emial"); r.status != 1 || !strings.Contains(r.stderr, "matches no column") {
		t.Errorf("status %d: %s", r.status, r.stderr)
	}
}

func TestConvertWritesNothingThatAMistypedRuleMeant(t *testing.T) {
	t.Parallel()
	key := newKey(t)
	event := func(table, row string) string {
		return `{"op":"c","after":` + row + `,"source":{"db":"shop","table":"` + table + `"}}` + "\n"
	}
	events := event("orders", `{"id":1}`) + event("users", `{"id":1,"email":"`+secret+`","doc":{"passcode":"`+secret+`"}}`)
	for _, rules := range [][2]string{
		{"users.emial", "passcode"}, {"users.other", "passcode"}, {"usres.email", "passcode"}, {"emial", "passcode"},
		{"users.email", "pascode"},
	} {
		// The second run has the right rules, and goes on from the state of the first.
		folder := t.TempDir()
		flags := []string{"convert", writeFile(t, events), "--mask-key", key, "--to", folder, "--to", "-"}
		flags = append(flags, "--dead-letter", folder+"/letters")
		wrong := run(t, append(flags, "--mask", rules[0], "--mask-json", rules[1])...)
		if wrong.status != 1 || !strings.Contains(wrong.stderr, "matches no") {
			t.Errorf("%s: status %d: %s", rules, wrong.status, wrong.stderr)
		}
		right := run(t, append(flags, "--mask", "users.email", "--mask-json", "passcode")...)
		right.records()
		mustHide(t, "the output and the log", wrong.stdout+wrong.stderr+right.stdout+right.stderr)
		mustHideInFiles(t, folder)
		unmask(t, key, readDirectory(t, folder)).expect(`{"id":1}`, `{"email":"`+secret+`"}`)
	}
}

func TestUnmaskStopsAtASignal(t *testing.T) {
	t.Parallel()
	p := prepare(t, "unmask", "--mask-key", newKey(t))
	input, err := p.StdinPipe()
	must(t, err)
	p.start()
	// The pipe holds less than this, so unmask has begun to read.
	_, err = input.Write([]byte(strings.Repeat("x\n", 1<<20)))
	must(t, err)
	if r := p.signal(os.Interrupt); r.status != 1 || !strings.Contains(r.stderr, "stopped") {
		t.Errorf("status %d: %s", r.status, r.stderr)
	}
}

// TestAKeyThatIsNowMaskedByDefault goes on from histories as the first release wrote them, with mobile in the clear.
func TestAKeyThatIsNowMaskedByDefault(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d, key := newDatabase(t, server), newKey(t)
		d.exec("CREATE TABLE t (mobile VARCHAR(20) PRIMARY KEY, n INT); INSERT INTO t VALUES ('" + secret + "', 1)")
		d.catchUp("--mask-key", key, "--no-mask", "mobile").expect(`{"mobile":"` + secret + `"}`)

		keys, err := mask.Load(key)
		must(t, err)
		store := state.Store{Files: state.Folder{Path: d.state}, Cipher: keys}
		stored, _, err := store.Load(map[bool]string{true: "MySQL's ", false: "PostgreSQL's "}[isMySQL(server.Kind)] + d.name)
		must(t, err)
		for _, part := range []*[]byte{&stored.Decisions, &stored.RecentDecisions} {
			*part = bytes.ReplaceAll(*part, []byte(`,"defaults":1`), nil)
		}
		must(t, store.Save(stored))

		d.exec("UPDATE t SET n = 2")
		upgraded := d.catchUp("--mask-key", key)
		upgraded.expect(`{"op":"t"}`, `{"op":"r","n":2}`)
		mustHide(t, "the output and the log", upgraded.stdout+upgraded.stderr)
		d.exec("UPDATE t SET n = 3")
		d.catchUp("--mask-key", key).expect(`{"op":"u","mobile":` + upgraded.records()[1].field("mobile") + "}")
	})
}
