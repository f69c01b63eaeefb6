// Package iceberg keeps Iceberg tables equal to those of the source, with position deletes only.
//
//	writer ─► loader ─► queues ─► liveTable ─► schema (fields), fileSet (files and their index), output (new rows)
//	   └─► lake ─► ledger, and then each table's commit
//
// A batch is all that follows the last checkpoint. A lake has no commit across tables, so it takes two steps:
//
//  1. Prepare makes the batch's files durable, and puts a pending commit for each table into the ledger. That is stored
//     with the position if the lake holds the state, and before it otherwise. No table shows anything yet.
//  2. Publish commits each table. Restore does so too, for a batch whose position is stored.
//
// Its invariants:
//
//   - Each commit has a random id, which its snapshot carries. A table takes a pending commit only if it has the one
//     before. So none is applied twice, also by a process that was fenced, and a table that was rolled back shows.
//   - A pending commit names the keys of the rows that it deletes. If another program has moved those rows meanwhile,
//     their positions are worked out again.
//   - Rows in committed files are found by the committed schema. A change of how rows are found writes them again.
//   - The index may have entries for rows that are gone, so each is checked against the table's files. It has an entry
//     for every live row of the files that are marked as indexed.
package iceberg
