package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

const products = `CREATE TABLE products (id INT PRIMARY KEY, name VARCHAR(40), price DECIMAL(10,2), is_active BOOLEAN);
INSERT INTO products VALUES (1, 'Teapot', 12.30, TRUE), (2, 'Cup', 4.00, FALSE);`

// steps are shown one after another, each with the copy that it leads to.
var steps = [][]string{
	nil,
	{
		`INSERT INTO products VALUES (3, 'Kettle', 29.99, TRUE);`,
		`UPDATE products SET price = 11.07 WHERE id = 1;`,
		`DELETE FROM products WHERE id = 2;`,
	},
	{
		`ALTER TABLE products RENAME COLUMN name TO title;`,
		`ALTER TABLE products ADD COLUMN stock INT DEFAULT 10;`,
	},
}

// side is MySQL or PostgreSQL, as the source or the destination.
type side struct {
	server          *testenv.Server
	db              *sql.DB
	database, table string
}

func startSide(family, database string) (*side, error) {
	installation, err := find(family)
	if err != nil {
		return nil, err
	}
	server, err := installation.Start()
	if err != nil {
		return nil, err
	}
	s := &side{server: server, database: database, table: "products"}
	if err := server.CreateDatabase(database); err != nil {
		return nil, errors.Join(err, server.Close())
	}
	if s.db, err = server.Open(database); err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return s, nil
}

func (s *side) close() error { return errors.Join(s.db.Close(), s.server.Close()) }

func (s *side) name() string { return string(s.server.Kind) }

func (s *side) url() string { return s.server.URL(s.database) }

func (s *side) query() string { return "SELECT * FROM " + s.table + " ORDER BY id" }

// read returns the names of the columns, and then the rows.
func (s *side) read(ctx context.Context) (lines []string, err error) {
	rows, err := s.db.QueryContext(ctx, s.query())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	cells, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	lines = append(lines, strings.Join(cells, "\t"))
	values := make([]sql.NullString, len(cells))
	targets := make([]any, len(cells))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		var row []string
		for _, value := range values {
			row = append(row, value.String)
		}
		lines = append(lines, strings.Join(row, "\t"))
	}
	return lines, rows.Err()
}

// demoTables shows the rows of one throwaway server arriving in another.
func demoTables(ctx context.Context, binary, from, to string) (err error) {
	fmt.Print("Starting two throwaway servers on loopback.\n\n")
	source, err := startSide(from, "shop")
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, source.close())
		fmt.Println("\nThe servers and their data are gone again.")
	}()
	destination, err := startDestination(from, to)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, destination.close()) }()

	if err := source.server.Exec("shop", products); err != nil {
		return err
	}
	return showTables(ctx, binary, source, destination)
}

func showTables(ctx context.Context, binary string, source *side, destination destination) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	arguments := []string{"run", source.url(), "--to", destination.url()}
	fmt.Println("$ plainrow", strings.ReplaceAll(strings.Join(arguments, " "), testenv.Password, "***"))
	var log strings.Builder
	command := exec.CommandContext(ctx, binary, arguments...)
	command.Stderr = &log
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = 10 * time.Second
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() {
		ended <- command.Wait()
		cancel()
	}()

	err := playSteps(ctx, source, destination)
	cancel()
	// A command that ends well once it is cancelled gives the context's error.
	if endErr := <-ended; !errors.Is(endErr, context.Canceled) {
		err = errors.Join(err, endErr)
	}
	if err != nil {
		return fmt.Errorf("%w\nplainrow said:\n%s", err, log.String())
	}
	return nil
}

func playSteps(ctx context.Context, source *side, destination destination) error {
	for _, statements := range steps {
		fmt.Println()
		for _, statement := range statements {
			fmt.Printf("%s> %s\n", source.name(), statement)
			if _, err := source.db.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		lines, err := awaitCopy(ctx, source, destination)
		if err != nil {
			return err
		}
		fmt.Printf("%s> %s;\n", destination.name(), destination.query())
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
		for _, line := range lines {
			if _, err := fmt.Fprintln(table, "  "+strings.ReplaceAll(line, "\t", "\t| ")); err != nil {
				return err
			}
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// asNumbers spells booleans as MySQL does.
var asNumbers = strings.NewReplacer("true", "1", "false", "0")

// awaitCopy returns the destination's table once it equals the source's.
func awaitCopy(ctx context.Context, source *side, destination destination) ([]string, error) {
	want, err := source.read(ctx)
	if err != nil {
		return nil, err
	}
	isSame := func(a, b string) bool { return asNumbers.Replace(a) == asNumbers.Replace(b) }
	for ctx.Err() == nil {
		got, err := destination.read(ctx) // the table may be yet to come
		if err == nil && slices.EqualFunc(got, want, isSame) {
			return got, nil
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil, fmt.Errorf("the copy has not come to equal the source: %w", ctx.Err())
}
