package test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

func promtool(t *testing.T, input string, arguments ...string) {
	t.Helper()
	testenv.SkipIfShort(t)
	path, err := testenv.Promtool()
	must(t, err)
	command := exec.CommandContext(t.Context(), path, arguments...)
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("promtool %s: %v\n%s", arguments, err, output)
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "rules", "../deploy/alerts.yml")
	promtool(t, "", "test", "rules", "testdata/alerts_test.yml")
}

// scraped is a process with --metrics.
type scraped struct {
	*process
	address string
}

func scrape(p *process) scraped {
	p.awaitLog("/metrics")
	return scraped{p, regexp.MustCompile(`http://[\d.:]+`).FindString(p.stderr.String())}
}

func (s scraped) get(path string) (int, string) {
	response, err := http.Get(s.address + path)
	must(s.t, err)
	body, err := io.ReadAll(response.Body)
	must(s.t, err)
	must(s.t, response.Body.Close())
	return response.StatusCode, string(body)
}

// value returns the first series that starts with a pattern, or -1.
func (s scraped) value(series string) float64 {
	_, text := s.get("/metrics")
	match := regexp.MustCompile(`(?m)^plainrow_` + series + `.* (\S+)$`).FindStringSubmatch(text)
	if match == nil {
		return -1
	}
	value, err := strconv.ParseFloat(match[1], 64)
	must(s.t, err)
	return value
}

func (s scraped) awaitValue(series string, want float64) {
	s.t.Helper()
	s.await(func() bool { time.Sleep(50 * time.Millisecond); return s.value(series) == want })
}

// fill makes a table of so many thousand rows, which the server has counted.
func (d *database) fill(table string, thousands int) {
	var digits []string
	for n := range 1000 {
		digits = append(digits, fmt.Sprintf("SELECT %d AS n", n))
	}
	d.exec(fmt.Sprintf("CREATE TABLE %s (id INT PRIMARY KEY, v VARCHAR(200)); INSERT INTO %[1]s SELECT a.n * 1000 + b.n, REPEAT('x', 100) FROM (%s) a, (%s) b ORDER BY 1",
		table, strings.Join(digits[:thousands], " UNION ALL "), strings.Join(digits, " UNION ALL ")))
	d.exec("ANALYZE " + map[bool]string{true: "TABLE "}[isMySQL(d.server.Kind)] + table)
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	eachServer(t, mainKinds, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.fill("t", 200)
		d.exec("CREATE TABLE other (id INT PRIMARY KEY)")
		proxy, err := testenv.NewProxy(server.Address)
		must(t, err)
		defer func() { must(t, proxy.Close()) }()
		p := prepare(t, "run", strings.Replace(d.url(), server.Address, proxy.Address(), 1), "--tables", "t", "--state", d.state, "--metrics", "127.0.0.1:0")
		records, output, err := os.Pipe()
		must(t, err)
		p.Stdout = output
		s := scrape(p.start())
		must(t, output.Close())

		// Nothing reads the pipe yet, so the snapshot stands still.
		s.awaitValue("snapshot_pending_tables", 1)
		if read, expected := s.value("snapshot_read_rows"), s.value("snapshot_expected_rows"); read > 10_000 || expected < 150_000 || expected > 250_000 {
			t.Errorf("%v of %v rows are read", read, expected)
		}
		go func() { _, _ = io.Copy(io.Discard, records) }()
		s.awaitValue("snapshot_pending_tables", 0)
		s.awaitValue("snapshot_read_rows", 200_000)
		d.exec("INSERT INTO t VALUES (-1, ''), (-2, ''); DELETE FROM t WHERE id = 5; INSERT INTO other VALUES (1)")
		s.awaitValue(`records_total{op="d",pipeline="`+d.name, 1)
		s.awaitValue(`records_total{op="c"`, 2)
		s.awaitValue("lag_seconds", 0)
		if status, _ := s.get("/readyz"); status != http.StatusOK {
			t.Errorf("/readyz gives %d", status)
		}
		_, text := s.get("/metrics")
		promtool(t, text, "check", "metrics")
		rules, err := os.ReadFile("../deploy/alerts.yml")
		must(t, err)
		for _, name := range regexp.MustCompile(`plainrow_\w+`).FindAllString(string(rules), -1) {
			if served := strings.Contains(text, "\n"+name+"{"); served == (name == "plainrow_retained_wal_bytes" && isMySQL(server.Kind)) {
				t.Errorf("is %s served? %t", name, served)
			}
		}

		// Lag holds for five seconds with no news, and then grows.
		time.Sleep(5500 * time.Millisecond)
		if lag := s.value("lag_seconds"); lag > 2 {
			t.Errorf("an idle source has a lag of %v", lag)
		}
		proxy.Redirect(deadAddress(t))
		s.awaitValue("ready", 0)
		ready, _ := s.get("/readyz")
		if healthy, _ := s.get("/healthz"); ready != http.StatusServiceUnavailable || healthy != http.StatusOK {
			t.Errorf("with no server, /readyz gives %d and /healthz %d", ready, healthy)
		}
		proxy.Redirect(server.Address)
		s.awaitValue("ready", 1)
		if r := s.signal(os.Interrupt); r.status != 0 || !strings.Contains(r.stderr, "records=200003 read=200000 created=2 deleted=1 took=") || strings.Contains(r.stderr, "\x1b") {
			t.Errorf("status %d: %q", r.status, r.stderr)
		}
	})
}

// deadAddress is an address that refuses connections.
func deadAddress(t *testing.T) string {
	address, err := testenv.FreeAddress()
	must(t, err)
	return address
}
