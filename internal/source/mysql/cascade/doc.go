// Package cascade works out what InnoDB's foreign keys do to child rows, which most servers do not log.
//
// By the time the log is read those rows are gone. So an [Index] on disk holds the rows of each child, as far as they
// are needed, and finds them by the values with which they refer to their parents. A [Loader] fills it. A [Follower]
// keeps it in step with the log, and does to it what InnoDB did to the tables.
//
// The package asks no server. A cell is a state and some bytes, which are equal for equal values.
//
// # Invariants
//
//  1. A [Table] with a generation has exactly its rows in the index. Whatever puts that in doubt takes the
//     generation away, and a new one is loaded. Generations share nothing, and no number is used twice.
//  2. The index runs ahead of the stored position. So each write is journaled with its undo, under a rising number.
//     A position holds a [Mark], to which [Open] takes the index back.
//  3. A mark is stored only after [Index.Sync]. Nothing that a stored mark needs is removed before [Index.Trim].
//  4. No value rests on disk in the clear. The key is in the mark alone.
package cascade
