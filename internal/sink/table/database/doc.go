// Package database keeps tables in a database with transactions equal to those of the source.
//
//	writer ─► committer ─► batch ─► feeder ─► applier ─► definer (DDL), loader (rows) ─► Conn
//	              │          └─► pending
//	              └─► link ─► mark
//
// A batch is all that follows the last checkpoint, in segments. Its invariants:
//
//  1. A batch is kept whole until it is committed. So after any failure the transaction is rolled back, and the batch
//     is applied again from its start. Segments are loaded while the next ones are read, as long as nothing fails.
//  2. Every commit swaps the pipeline's mark in the ledger. That fences a process that was taken over, and tells
//     whether a commit whose answer was lost took effect.
//  3. Rows are committed with their position, or after it. If this database holds the state, and the batch fits into
//     one transaction, they are committed with it. Otherwise the batch is stored in the ledger as pending, and is
//     applied once its position is stored, by this process or the next.
//  4. DDL that cannot be rolled back runs before its position is stored only if it is early: it adds a table or a
//     column, or widens one, and so does no harm to the older rows that a crash would bring again. Late DDL makes the
//     batch pending. The mark then says how far the batch is applied, and each statement bears being repeated.
//
// server.go has the contract of a kind of server. ClickHouse has no transactions, and its package builds them.
package database
