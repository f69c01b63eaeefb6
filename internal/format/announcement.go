package format

import "github.com/plainrow/plainrow/change"

// Announcement is what a record with the op s says.
type Announcement struct {
	change.SchemaChange
	// Added and Retyped hold names of After, and Dropped those of Before.
	// These and the rest are empty unless the change has both layouts.
	Added, Dropped, Retyped []string
	Renamed                 []Rename
	// Rekeyed says that other columns identify a row. A key whose column is renamed is still the same.
	Rekeyed bool
}

// Rename is the names of one column before and after.
type Rename struct{ From, To string }

// Announcer is a Format that may be able to write schema changes among a table's records.
type Announcer interface {
	// Announce is called in the order of the changes, after Encoder was called for the layout.
	// Its result is given one Define, with no row.
	Announce(Announcement) (Encoder, error)
}
