package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plainrow/plainrow/change"
)

// The field numbers of hive_metastore.thrift.
const (
	replyResult, replyMetaException, replyNoSuchObject = 0, 1, 2
	exceptionMessage                                   = 1
	requestDatabase, requestTable, requestCapabilities = 1, 2, 3
	resultTable                                        = 1
	tableStorage, tablePartitionKeys                   = 7, 8
	storageColumns                                     = 1
	columnName, columnType, columnComment              = 1, 2, 3

	// insertOnlyTables is a capability without which a client is refused such tables.
	insertOnlyTables = 2
)

// lookUp has a connection of its own, since questions are hours apart. It returns nil for a table that is not there.
func (c *Catalog) lookUp(ctx context.Context, database, name string) (*change.Table, error) {
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(limited, "tcp", c.address)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the Hive Metastore, without which types could change: %w", err)
	}
	// The deferred cancel closes it too.
	context.AfterFunc(limited, func() { _ = conn.Close() })
	table, refusal, err := getTable(context.WithoutCancel(ctx), conn, database, name)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && limited.Err() != nil:
		return nil, fmt.Errorf("the Hive Metastore at %s has not answered in %s", c.address, c.timeout)
	case err != nil:
		return nil, fmt.Errorf("%s does not answer as a Hive Metastore (%w); name its Thrift port, usually 9083, "+
			"which must be open without Kerberos, TLS or framing", c.address, err)
	case refusal != nil:
		return nil, fmt.Errorf("the Hive Metastore at %s refuses to describe %s.%s: %.500q",
			c.address, database, name, refusal.text(exceptionMessage))
	}
	return table, nil
}

// getTable returns the exception as a message if the server refuses.
func getTable(ctx context.Context, server io.ReadWriter, database, name string) (*change.Table, message, error) {
	capabilities := message{1: []int32{insertOnlyTables}}
	request := message{requestDatabase: database, requestTable: name, requestCapabilities: capabilities}
	reply, err := call(ctx, server, "get_table_req", message{1: request})
	found := reply.child(replyResult).child(resultTable)
	// Hive 2.3 added that method, and 4.0.1 dropped this one.
	if isUnknownMethod(err) {
		reply, err = call(ctx, server, "get_table", message{requestDatabase: database, requestTable: name})
		found = reply.child(replyResult)
	}
	switch {
	case err != nil || reply.child(replyNoSuchObject) != nil:
		return nil, nil, err
	case reply.child(replyMetaException) != nil:
		return nil, reply.child(replyMetaException), nil
	case found == nil:
		return nil, nil, errors.New("its reply has no table")
	}
	table := &change.Table{System: System, Database: database, Name: name}
	columns := slices.Concat(found.child(tableStorage).list(storageColumns), found.list(tablePartitionKeys))
	for _, column := range columns {
		table.Columns = append(table.Columns, change.Column{
			Name:    column.text(columnName),
			Type:    typeOf(column.text(columnType)),
			Comment: column.text(columnComment),
		})
	}
	return table, nil, nil
}

var decimalType = regexp.MustCompile(`^decimal(?:\((\d{1,2})(?:,(\d{1,2}))?\))?$`)

// typeOf gives no Kind for a type that says nothing sure of the source's,
// as warehouses put anything into a string or a double.
func typeOf(name string) change.Type {
	name = strings.ToLower(strings.ReplaceAll(name, " ", ""))
	if match := decimalType.FindStringSubmatch(name); match != nil {
		precision, _ := strconv.Atoi(cmp.Or(match[1], "10"))
		scale, _ := strconv.Atoi(match[2]) // none is 0
		return change.Type{Kind: change.Decimal, Precision: precision, Scale: scale}
	}
	switch name {
	case "tinyint", "smallint", "int", "integer", "bigint":
		return change.Type{Kind: change.Int, Precision: 64}
	case "boolean":
		return change.Type{Kind: change.Bool}
	case "date":
		return change.Type{Kind: change.Date}
	case "timestamp", "timestampwithlocaltimezone":
		return change.Type{Kind: change.DateTime}
	}
	return change.Type{}
}
