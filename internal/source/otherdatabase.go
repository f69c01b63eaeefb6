package source

// OtherDatabaseError is from a Catalog that sees only one database, and was asked about another.
type OtherDatabaseError struct {
	// Own is the database that it sees.
	Own string
}

func (e OtherDatabaseError) Error() string { return "the catalog sees only the database " + e.Own }
