// Package snapshot reads the rows that tables already hold, a little at a time, between transactions of the log.
//
// A [Tracker] holds how far each table has come, and is stored with every checkpoint. A [Machine] moves it on in
// rounds. It plans key ranges, fetches them in parallel, lets the source tie them to its log, and hands them on.
// How a read is tied to the log is the source's own: MySQL folds a window of the log into the rows, while
// PostgreSQL and Oracle note a fence, behind which they drop the changes that the read already shows.
//
// # Invariants
//
//  1. At every checkpoint, the output holds the rows of exactly the keys up to Done, unless the table owes a
//     truncate. The log's changes to those keys are delivered, and a later round sees those to the others.
//  2. No checkpoint falls between a table's Begin and its End, so rows and the Done that covers them are stored
//     together. An exactly-once output takes back whatever follows the last checkpoint.
//  3. An at-least-once output cannot take rows back. So before a round hands on its first row, a barrier stores
//     the round's highest key as Reach. After a crash, the log's changes to keys up to Reach go to such an output
//     too; else it would keep a row that was deleted before the range is read again. Reach never falls while it is
//     above Done.
//  4. A table that is read in one piece has no key to store. It owes a truncate until its last row is handed on.
//  5. Done moves without gaps. Of a round's ranges, only those before the first that failed are delivered, and
//     none if the table's progress was replaced meanwhile.
//  6. All that can fail for want of the server comes before a round's first row, and nothing is handed on while a
//     range's query is open. So a lost connection leaves no half round, and a slow output holds no lock.
//  7. A stored progress never changes. Checkpoints and blocks of the log share it with other goroutines.
//  8. A refresh is the exception to 1, 3 and 4. The output holds all rows from the start, so every change in the log
//     is delivered, to every output, and no truncate is owed. A read cannot show that a row is gone, so no delete
//     may be dropped as one that the read shows.
//
// Only the goroutine that owns the position may use a Tracker or a Machine.
package snapshot
