package test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// bank moves money between two tables, and notes each transfer in a third that has no key.
// Each transfer also moves money within a fourth, for destinations that commit one table at a time.
type bank struct {
	*database
	// transfers counts those that are committed.
	transfers atomic.Int64
	stop      func()
}

var bankTables = []string{"payer", "payee", "journal", "vault"}

const payers, payees, vaults = 1000, 40, 60

func newBank(d *database) *bank {
	d.exec("CREATE TABLE payer (id INT PRIMARY KEY, balance BIGINT NOT NULL); INSERT INTO payer VALUES " + numberedRows(payers, "%d, 0"))
	d.exec("CREATE TABLE payee (id INT PRIMARY KEY, balance BIGINT NOT NULL); INSERT INTO payee VALUES " + numberedRows(payees, "%d, 0"))
	d.exec("CREATE TABLE journal (amount INT)" + fullIdentity(d.server.Kind, "journal"))
	d.exec("CREATE TABLE vault (id INT PRIMARY KEY, balance BIGINT NOT NULL); INSERT INTO vault VALUES " + numberedRows(vaults, "%d, 0"))
	return &bank{database: d}
}

// repeatUntilStopped takes a step again and again, at the latest until the test ends.
func repeatUntilStopped(d *database, gap time.Duration, step func()) (stop func()) {
	ctx, cancel := context.WithCancel(d.t.Context())
	var done sync.WaitGroup
	done.Go(func() {
		for ctx.Err() == nil {
			step()
			time.Sleep(gap)
		}
	})
	stop = func() {
		cancel()
		done.Wait()
	}
	d.t.Cleanup(stop)
	return stop
}

// start uses the connections of some writers, and pauses with them.
func (b *bank) start(w *writers) {
	rng := random(200)
	b.stop = repeatUntilStopped(b.database, 10*time.Millisecond, func() {
		w.pause.RLock()
		defer w.pause.RUnlock()
		end := pick(rng, "COMMIT", "COMMIT", "COMMIT", "ROLLBACK")
		_, err := w.db.Exec(fmt.Sprintf("BEGIN; UPDATE vault SET balance = balance - %[1]d WHERE id = %[5]d;"+
			"UPDATE payer SET balance = balance - %[1]d WHERE id = %[2]d; INSERT INTO journal VALUES (%[1]d);"+
			"UPDATE payee SET balance = balance + %[1]d WHERE id = %[3]d; UPDATE vault SET balance = balance + %[1]d WHERE id = %[6]d; %[4]s",
			1+rng.IntN(9), rng.IntN(payers), rng.IntN(payees), end, rng.IntN(vaults), rng.IntN(vaults)))
		if err != nil {
			b.t.Errorf("the source has refused a transfer: %v", err)
		} else if end == "COMMIT" {
			b.transfers.Add(1)
		}
	})
}

// auditor reads a copy of the bank. It fails the test if it sees a part of a transfer, or a transfer that goes away.
type auditor struct {
	// transfers is the most that it has seen.
	transfers atomic.Int64
	// stop returns how many different states it has seen.
	stop func() (states int)
}

func startAuditor(m *mirror) *auditor {
	db, err := m.target.server.Open(m.target.name)
	must(m.t, err)
	m.t.Cleanup(func() { _ = db.Close() }) // the server may have crashed
	prefix := ""
	if m.target.server.Kind.IsPostgres() {
		prefix = m.namespace + "."
	}
	query := fmt.Sprintf(`SELECT (SELECT -SUM(balance) FROM %[1]spayer), (SELECT SUM(balance) FROM %[1]spayee),
		(SELECT COALESCE(SUM(amount), 0) FROM %[1]sjournal), (SELECT COUNT(*) FROM %[1]sjournal)`, prefix)

	a, states := &auditor{}, 0
	stop := repeatUntilStopped(m.target, 10*time.Millisecond, func() {
		rows, err := testenv.Rows(db, query)
		if err != nil || m.t.Failed() {
			return // the server may be down
		}
		var sums [4]int64
		for i, cell := range rows[0] {
			if cell == nil {
				m.t.Errorf("a reader of %s sees an empty table", m.target.server.Kind)
				return
			}
			sums[i], _ = strconv.ParseInt(*cell, 10, 64)
		}
		paid, received, noted, transfers := sums[0], sums[1], sums[2], sums[3]
		before := a.transfers.Swap(transfers)
		if paid != received || paid != noted || transfers < before {
			m.t.Errorf("a reader of %s sees %d paid, %d received and %d noted, in %d transfers after %d",
				m.target.server.Kind, paid, received, noted, transfers, before)
		}
		if transfers != before {
			states++
		}
	})
	a.stop = func() int {
		stop()
		return states
	}
	return a
}
