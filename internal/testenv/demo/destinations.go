package main

import (
	"context"
	"errors"

	"github.com/plainrow/plainrow/internal/testenv"
)

// destination is a throwaway server that holds the copy.
type destination interface {
	name() string
	url() string
	// query is the one that shows the copy.
	query() string
	// read returns the names of the columns, and then the rows, with tabs between the values.
	read(ctx context.Context) ([]string, error)
	close() error
}

// startDestination takes the families of both servers.
func startDestination(from, to string) (destination, error) {
	if to == "clickhouse" {
		return startClickHouse()
	}
	s, err := startSide(to, "warehouse")
	if err != nil {
		return nil, err
	}
	if to == "mysql" {
		err = s.server.Exec("", "GRANT ALL ON warehouse.* TO "+testenv.User)
	} else if from == "mysql" {
		s.table = "shop.products"
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// clickHouse is ClickHouse's engine, behind the HTTP front of the tests.
type clickHouse struct{ server *testenv.ClickHouse }

func startClickHouse() (destination, error) {
	server, err := testenv.NewClickHouse(false)
	if err != nil {
		return nil, err
	}
	if _, err := server.Query("", "CREATE DATABASE warehouse"); err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return clickHouse{server}, nil
}

func (clickHouse) name() string { return "clickhouse" }

func (c clickHouse) url() string { return c.server.URL("warehouse") }

func (clickHouse) query() string { return "SELECT * FROM products ORDER BY id" }

func (c clickHouse) read(context.Context) ([]string, error) {
	const spelling = " SETTINGS output_format_decimal_trailing_zeros = 1 FORMAT TabSeparatedWithNames"
	return c.server.Query("warehouse", c.query()+spelling)
}

func (c clickHouse) close() error { return c.server.Close() }
