package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/plainrow/plainrow/internal/testenv"
)

var (
	shownCommand = regexp.MustCompile(`(?m)^(?:\$ PLAINROW_PASSWORD=\.\.\. |bin/)?plainrow ((?:.*\\\n)*.*?)(?: +#.*)?$`)
	shownSource  = regexp.MustCompile(`(?:mysql|postgres)://cdc(?::password)?@(?:localhost|db)(?::\d+)?/shop`)
	shownTarget  = regexp.MustCompile(`(?:mysql|postgres)://\w+(?::password)?@(?:localhost(?::\d+)?/warehouse|warehouse/shop)`)
	// The test's own URL takes the place of the parameters too, since its server may not speak TLS.
	shownClickHouse = regexp.MustCompile(`clickhouse://\w+(?::password)?@[\w.-]+(?::\d+)?/\w+(?:\?[^\s'"]*)?`)
	// A command must reach no server but the test's own.
	shownHost = regexp.MustCompile(`\w+://(?:[^@/ ]*@)?([^:/ ]+)`)
	// Nothing answers for these here, so their commands must get as far as connecting.
	shownAbsent = regexp.MustCompile(`(oracle://[^@ ]*@|hive://)\w+(?::\d+)?`)
	shownLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
)

func manual(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../docs/*.md")
	must(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, "../README.md") {
		pages[path] = contents(t, path)[0]
	}
	return pages
}

func blocks(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?s)```(?:"+language+")\n(.*?)```").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

// reader is someone who follows the manual, with a database of their own called as it calls shop.
type reader struct {
	*database
	folder string
	adapt  func(string) string
	hasRun bool
	// created is the position after its tables were made.
	created string
}

func newReader(t *testing.T, server *testenv.Server, destinations map[string]*testenv.Server, pages map[string]string, registry string) *reader {
	r, broker := &reader{database: newDatabase(t, server), folder: t.TempDir()}, sharedKafka(t)
	closed, err := testenv.FreeAddress()
	must(t, err)
	host, port, _ := strings.Cut(r.server.Address, ":")
	targets := map[string]string{}
	targetFor := func(shown string) string {
		scheme, _, _ := strings.Cut(shown, ":")
		switch {
		case targets[scheme] != "":
		case scheme == "clickhouse":
			targets[scheme] = servers.ClickHouse(t).NewDatabase(t).URL
		default:
			targets[scheme] = newTarget(t, destinations[scheme]).url()
		}
		return targets[scheme]
	}
	r.adapt = func(text string) string {
		if strings.HasPrefix(text, "rewind") {
			text = regexp.MustCompile(`position:\S+`).ReplaceAllLiteralString(text, "position:"+r.created)
		}
		text = shownClickHouse.ReplaceAllStringFunc(text, targetFor)
		text = shownTarget.ReplaceAllStringFunc(text, targetFor)
		text = shownAbsent.ReplaceAllString(shownSource.ReplaceAllLiteralString(text, r.url()), "${1}"+closed)
		return strings.NewReplacer("localhost:9092", broker.Address, "broker:9092", broker.Address, "http://localhost:8081", registry,
			"'localhost'", fmt.Sprintf("'%s', 'port' = '%s'", host, port), "--name plain", "--name plain-"+r.name, "shop", r.name).Replace(text)
	}
	r.exec(`CREATE TABLE orders (id INT PRIMARY KEY, price DECIMAL(10, 2), is_paid BOOLEAN, is_test BOOLEAN); INSERT INTO orders VALUES (1, 12.30, TRUE, FALSE);
		CREATE TABLE users (id INT PRIMARY KEY, email TEXT, card_no TEXT); INSERT INTO users VALUES (1, 'a@example.com', '4111');
		CREATE TABLE customer_notes (id INT PRIMARY KEY)`)
	r.created = r.position()
	if server.Kind.IsPostgres() {
		r.exec("CREATE PUBLICATION " + r.name + " FOR TABLE orders")
		r.exec("SELECT pg_create_logical_replication_slot('" + r.name + "', 'pgoutput')")
	}
	const event = `{"op":"c","after":{"id":1},"source":{"db":"shop","table":"orders"}}`
	produce(t, broker, r.adapt("debezium.shop.orders"), r.adapt(`{"id":1}`+"\t"+event))
	script := blocks(pages["../docs/sql.md"], "sql")[0]
	for name, text := range map[string]string{
		"events.jsonl": event, "pipeline.yaml": blocks(pages["../docs/configuration.md"], "yaml")[0],
		"orders.sql": script, "revenue.sql": strings.Split(script, "SELECT")[0] + "SELECT is_paid, SUM(price) FROM orders GROUP BY is_paid;",
	} {
		must(t, os.WriteFile(filepath.Join(r.folder, name), []byte(r.adapt(text)), 0o600))
	}
	return r
}

// follow ends a command that would go on for ever once it has caught up.
func (r *reader) follow(shown string) {
	verb, rest, _ := strings.Cut(shown, " ")
	if verb == "verify" && !r.hasRun {
		r.follow("run " + regexp.MustCompile(`^(\S+://\S+) `).ReplaceAllString(rest, "$1 --to "))
	}
	if verb == "drop" && (shownTarget.MatchString(rest) || shownClickHouse.MatchString(rest)) {
		r.follow("run " + rest)
	}
	line := r.adapt(shown)
	for _, match := range shownHost.FindAllStringSubmatch(line, -1) {
		if match[1] != "127.0.0.1" {
			r.t.Fatalf("plainrow %s: the test has no server for %s", shown, match[1])
		}
	}
	if verb == "run" || verb == "convert" || verb == "sql" && !strings.Contains(rest, "--for") {
		line += " --until caught-up"
	}
	r.hasRun = r.hasRun || verb == "run"
	p := prepare(r.t)
	shell, err := exec.LookPath("sh")
	must(r.t, err)
	p.Path, p.Args, p.Dir = shell, []string{"sh", "-c", binary + " " + line}, r.folder
	p.Env = append(p.Env, "PLAINROW_PASSWORD="+testenv.Password, "SHOP_PASSWORD="+testenv.Password)
	if result := p.start().wait(); shownAbsent.MatchString(shown) {
		result.fails(1, "refused")
	} else if result.status != 0 {
		r.t.Errorf("plainrow %s: status %d: %s%s", shown, result.status, result.stdout, result.stderr)
	}
}

// TestCommandsOfTheManual runs a page's commands in order. Each run after the first has a new reader.
func TestCommandsOfTheManual(t *testing.T) {
	t.Parallel()
	mariaDB, postgres := servers.Borrow(t, testenv.MariaDB), servers.Borrow(t, testenv.Postgres)
	pages, registry, count := manual(t), srfake.New(), 0
	defer registry.Close()
	destinations := map[string]*testenv.Server{"mysql": mariaDB, "postgres": postgres}
	for path, page := range pages {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var r *reader
			for _, match := range shownCommand.FindAllStringSubmatch(strings.Join(blocks(page, "sh|console"), ""), -1) {
				server := mariaDB
				if strings.HasPrefix(shownSource.FindString(match[1]), "postgres://") {
					server = postgres
				}
				if r == nil || r.server != server || r.hasRun && (strings.HasPrefix(match[1], "run") || strings.HasSuffix(path, "verify.md")) {
					r = newReader(t, server, destinations, pages, registry.URL())
				}
				r.follow(match[1])
				count++
			}
		})
	}
	if count < 30 {
		t.Errorf("only %d commands were found", count)
	}
}

func TestLinksOfTheManual(t *testing.T) {
	t.Parallel()
	pages, notInAnchor := manual(t), regexp.MustCompile(`[^\w -]`)
	for path, page := range pages {
		for _, link := range shownLink.FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```|`.*?`").ReplaceAllString(page, ""), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			hasAnchor := link[2] == "" || slices.ContainsFunc(strings.Split(pages[target], "\n"), func(line string) bool {
				return strings.HasPrefix(line, "#") && strings.ReplaceAll(strings.TrimSpace(notInAnchor.ReplaceAllString(strings.ToLower(line), "")), " ", "-") == link[2]
			})
			if _, err := os.Stat(target); err != nil || !hasAnchor {
				t.Errorf("%s links to %s, which is not there", path, link[0])
			}
		}
	}
}
