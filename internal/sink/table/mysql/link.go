package mysql

import (
	"context"
	"iter"
	"math"
	"strconv"

	"github.com/plainrow/plainrow/internal/base/cursor"
	"github.com/plainrow/plainrow/internal/external/mysql/wire"
)

// link sends statements. It breaks when the context of a call ends, and its errors are classified.
type link struct {
	wire *wire.Conn
	end  context.CancelFunc
	// outcomes is reused.
	outcomes []wire.Outcome
}

func (l *link) Close() {
	l.wire.Close()
	l.end()
}

// call runs one exchange with the server.
func (l *link) call(ctx context.Context, exchange func() error) error {
	if ctx.Err() != nil {
		l.wire.Interrupt()
	}
	stop := context.AfterFunc(ctx, l.wire.Interrupt)
	defer stop()
	return classify(ctx, exchange())
}

// run lends the outcome of each statement until it is called again.
func (l *link) run(ctx context.Context, statements []byte) ([]wire.Outcome, error) {
	err := l.call(ctx, func() (err error) {
		l.outcomes, err = l.wire.Exec(l.outcomes[:0], statements)
		return err
	})
	return l.outcomes, err
}

// exec ignores warnings.
func (l *link) exec(ctx context.Context, statements string) error {
	_, err := l.run(ctx, []byte(statements))
	return err
}

func (l *link) load(ctx context.Context, sql []byte, content iter.Seq[[]byte], size int) (o wire.Outcome, err error) {
	err = l.call(ctx, func() (err error) {
		o, err = l.wire.Load(sql, content, size)
		return err
	})
	return o, err
}

// query gives NULL as the empty string.
func (l *link) query(ctx context.Context, sql string) (rows [][]string, err error) {
	err = l.call(ctx, func() (err error) {
		rows, err = l.wire.Query(sql)
		return err
	})
	return rows, err
}

// value returns the first cell of a query, or the empty string if it has no rows.
func (l *link) value(ctx context.Context, sql string) (string, error) {
	rows, err := l.query(ctx, sql)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// number is value for a whole number, with 0 for NULL.
func (l *link) number(ctx context.Context, sql string) (int64, error) {
	text, err := l.value(ctx, sql)
	if err != nil || text == "" {
		return 0, err
	}
	return strconv.ParseInt(text, 10, 64)
}

// eachValue lends the texts of a query one by one. It has one column, which is never NULL.
func (l *link) eachValue(ctx context.Context, sql string, visit func(text []byte)) error {
	return l.eachCell(ctx, sql, func(cell *cursor.Cursor) { visit(cell.PackedBytes()) })
}

// eachDouble is eachValue for a column of that type.
func (l *link) eachDouble(ctx context.Context, sql string, visit func(float64)) error {
	return l.eachCell(ctx, sql, func(cell *cursor.Cursor) { visit(math.Float64frombits(cell.Little(8))) })
}

func (l *link) eachCell(ctx context.Context, sql string, visit func(*cursor.Cursor)) error {
	return l.call(ctx, func() error {
		result, err := l.wire.Select(sql)
		if err != nil {
			return err
		}
		for {
			row, err := result.Next()
			if err != nil || row == nil {
				return err
			}
			cells := cursor.New(row)
			cells.Byte() // which of them are NULL
			visit(&cells)
		}
	})
}

// exists reports whether a query has a row.
func (l *link) exists(ctx context.Context, sql string) (bool, error) {
	rows, err := l.query(ctx, sql+" LIMIT 1")
	return len(rows) > 0, err
}
