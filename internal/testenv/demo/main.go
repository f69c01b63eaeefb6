// Command demo shows plainrow on throwaway servers: demo BINARY mysql|postgres [mysql|postgres|clickhouse].
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

const shop = `CREATE TABLE products (
  id INT PRIMARY KEY, name VARCHAR(40), price DECIMAL(10,2), is_active TINYINT(1),
  attrs JSON, added DATETIME(3));
INSERT INTO products VALUES
  (1, 'Teapot', 12.30, TRUE, '{"litres": 1.5}', '2024-01-02 03:04:05.120'),
  (2, '茶杯', 4.00, FALSE, NULL, '2024-01-03 10:00:00');`

var changes = []string{
	`INSERT INTO products VALUES (3, 'Kettle', 29.99, TRUE, '{"colours": ["red", "steel"]}', '2024-02-01 09:30:00');`,
	`UPDATE products SET price = price * 0.9, is_active = FALSE WHERE id = 1;`,
	`DELETE FROM products WHERE id = 2;`,
}

func main() {
	if len(os.Args) < 3 || !areKnown(os.Args[2:]) {
		fmt.Fprintln(os.Stderr, "run this with: make demo [DB=mysql|postgres] [TO=mysql|postgres|clickhouse]")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// areKnown takes the family of the source, and perhaps that of the destination.
func areKnown(families []string) bool {
	isSource := families[0] == "mysql" || families[0] == "postgres"
	if len(families) == 2 {
		return isSource && slices.Contains([]string{"mysql", "postgres", "clickhouse"}, families[1])
	}
	return isSource && len(families) == 1
}

func run(binary string, families []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	if len(families) == 2 {
		return demoTables(ctx, binary, families[0], families[1])
	}
	return demoRecords(ctx, binary, families[0])
}

var inPostgres = strings.NewReplacer(
	"TINYINT(1)", "BOOLEAN",
	"JSON,", "JSONB,",
	"DATETIME", "TIMESTAMP",
	"DECIMAL(10,2)", "MONEY",
)

func find(family string) (testenv.Installation, error) {
	if family == "postgres" {
		return findPostgres()
	}
	return findMySQL()
}

func findPostgres() (testenv.Installation, error) {
	if found, ok := testenv.Installed(testenv.Postgres); ok {
		return found, nil
	}
	return testenv.Install(testenv.Postgres)
}

func findMySQL() (testenv.Installation, error) {
	if found, ok := testenv.Installed(testenv.MariaDB, testenv.MySQL); ok {
		return found, nil
	}
	found, condaErr := testenv.Install(testenv.MySQL)
	if condaErr == nil {
		return found, nil
	}
	found, err := testenv.Install(testenv.MariaDB)
	if err != nil {
		return found, errors.Join(errors.New("it needs MySQL or MariaDB; either of these will do"), condaErr, err)
	}
	return found, nil
}

func demoRecords(ctx context.Context, binary, family string) (err error) {
	shop := shop
	if family == "postgres" {
		shop = inPostgres.Replace(shop)
	}
	installation, err := find(family)
	if err != nil {
		return err
	}
	fmt.Printf("Starting a throwaway %s server on loopback, with a small shop:\n\n%s\n\n", installation.Kind, shop)
	server, err := installation.Start()
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, server.Close())
		fmt.Println("\nThe server and its data are gone again.")
	}()
	if err := errors.Join(server.CreateDatabase("shop"), server.Exec("shop", shop)); err != nil {
		return err
	}
	return show(ctx, binary, server)
}

func show(ctx context.Context, binary string, server *testenv.Server) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	fmt.Printf("$ plainrow run %s\n\n", strings.Replace(server.URL("shop"), testenv.Password, "***", 1))
	var log strings.Builder
	command := exec.CommandContext(ctx, binary, "run", server.URL("shop"))
	command.Stderr = &log
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	defer func() {
		stopErr := errors.Join(command.Process.Signal(os.Interrupt), command.Wait())
		if stopErr != nil && ctx.Err() == nil {
			err = fmt.Errorf("plainrow: %w\n%s", stopErr, log.String())
		}
	}()
	return play(server, bufio.NewScanner(stdout))
}

// play prints the snapshot, and then makes each change and prints its record.
func play(server *testenv.Server, records *bufio.Scanner) error {
	fmt.Println("-- the rows that were there")
	if err := printRecords(records, 2); err != nil {
		return err
	}
	for _, statement := range changes {
		fmt.Printf("\n-- %s\n", statement)
		if err := server.Exec("shop", statement); err != nil {
			return err
		}
		if err := printRecords(records, 1); err != nil {
			return err
		}
	}
	return nil
}

func printRecords(records *bufio.Scanner, n int) error {
	for range n {
		if !records.Scan() {
			return errors.New("plainrow ended early")
		}
		fmt.Println(records.Text())
	}
	return nil
}
