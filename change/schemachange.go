package change

// SchemaChange is a step in a table's history. It stands in the order of the log: every earlier
// row of the table has the layout Before, and every later one has After.
// Columns of the two that share an ID are one column, whatever their names.
type SchemaChange struct {
	// Before is nil for a new table, and After for one that was dropped.
	Before, After *Table
}
