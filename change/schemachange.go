package change

// SchemaChange is a step in a table's history. It stands in the order of the log: every earlier
// row of the table has the layout Before, and every later one has After.
// Column.ID tells a renamed column from one that was dropped and one that was added.
type SchemaChange struct {
	// Before is nil for a new table, and After for one that was dropped.
	Before, After *Table
}
