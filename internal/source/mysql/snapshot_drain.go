package mysql

import (
	"sync"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/wire"
	"github.com/plainrow/plainrow/internal/source/snapshot"
)

// drain takes a query's rows as fast as the server sends them, and then ends its transaction. Until then the
// server holds a metadata lock, behind which DDL waits, and the application behind the DDL. So the query
// must never wait for the output: what that is not ready for waits here, in memory and then in a file.
type drain struct {
	conn    *wire.Conn
	running sync.WaitGroup

	mutex sync.Mutex
	ready sync.Cond
	// waiting holds the rows that nobody has taken yet.
	waiting spool
	ended   bool
	err     error
}

func startDrain(conn *wire.Conn, rows *wire.Result, spillDir string) *drain {
	d := &drain{conn: conn}
	d.ready.L = &d.mutex
	d.waiting.file.Dir = spillDir
	d.running.Go(func() {
		err := d.receive(rows)
		if err != nil {
			conn.Interrupt()
		}
		d.mutex.Lock()
		defer d.mutex.Unlock()
		d.ended, d.err = true, err
		d.ready.Signal()
	})
	return d
}

func (d *drain) receive(rows *wire.Result) error {
	for {
		row, err := rows.Next()
		if err != nil {
			return err
		}
		if row == nil {
			_, err = d.conn.Query("COMMIT")
			return err
		}
		if err := d.add(row); err != nil {
			return err
		}
	}
}

func (d *drain) add(row []byte) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	err := d.waiting.add(0, 0, row)
	if d.waiting.size() >= source.BlockSize {
		d.ready.Signal()
	}
	return err
}

// exchange waits for rows, and trades them for an empty spool.
func (d *drain) exchange(empty *spool) (ended bool, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for !d.ended && d.waiting.size() < source.BlockSize {
		d.ready.Wait()
	}
	empty.file.Dir = d.waiting.file.Dir
	d.waiting, *empty = *empty, d.waiting
	return d.ended, d.err
}

// blocks hands on all rows, in order.
func (d *drain) blocks(emit snapshot.EmitFunc) error {
	var taken spool
	defer taken.reset()
	packer := snapshot.NewPacker(emit)
	add := func(_ binlog.Type, _ int, row []byte) error { return packer.Add(row) }
	for {
		ended, err := d.exchange(&taken)
		if err != nil {
			return err
		}
		if err := taken.each(add); err != nil {
			return err
		}
		if ended {
			return packer.Finish()
		}
		taken.reset()
	}
}

// close gives up the rest, and the connection too if the query still runs.
func (d *drain) close() {
	d.mutex.Lock()
	if !d.ended {
		d.conn.Interrupt()
	}
	d.mutex.Unlock()
	d.running.Wait()
	d.waiting.reset()
}
