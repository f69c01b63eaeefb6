// Package clickhouse is ClickHouse as a database.Server.
//
// A table is a view over its storage, a ReplacingMergeTree. Every change is a new version of a row, and a delete is
// a version that is marked as removed. ClickHouse has no transactions and no locks, so a session builds both from
// tables of its own:
//
//	loader ─► stage ──────────► storage ─► view
//	ledger ─► claim ─► commit ─► ledger
//
// A stage has the changes of one table, and the claim has those of the ledger. The invariants:
//
//  1. A transaction is committed once its record is in the claim. Only then are its stages attached to their storages,
//     and the claim last. The record stays until all that is done, and every step bears being repeated.
//  2. A new session renames the tables of all earlier ones, and then finishes their commit. So an earlier session's
//     statements name tables that are gone. It publishes only if its claim is still there after the record is in.
//  3. A session's versions are above all that a table has when the session first writes to it. No clock must be right.
//  4. A row's place in the storage's order includes its shard, so only versions of one pipeline ever compete.
//  5. A row that gets another place in that order leaves a removed version in its old one.
//  6. Definitions change only under the lock, in one statement each. The view and plainrow's indexes follow from the
//     storage, so Open completes them after a crash.
//  7. A new definition needs a draft or an index of its session, which a later session drops before it writes.
package clickhouse
