// Package index finds a row's file and position by its key. It is a cache on local disk, with a bound on its memory.
package index

// Store holds the indexes of one pipeline's tables. It and they are for one goroutine at a time.
type Store struct{}

// Open takes the store in home, or makes another there if that one is damaged or another process has it.
func Open(home string) (*Store, error) { panic("unwritten") }

// Home chooses the folder for an output's store. It makes nothing.
func Home(spillDir, output string) string { panic("unwritten") }

// Remove removes the stores in home that no process has open, and reports whether there were any.
func Remove(home string) (bool, error) { panic("unwritten") }

// Close stores the stamps. Nothing else does, so after a crash no index has one.
func (s *Store) Close() error { panic("unwritten") }

// Index is that of one table. Keys are ordered by their bytes.
type Index struct{}

// Index returns the same one for the same name.
func (s *Store) Index(table string) *Index { panic("unwritten") }

// Location is where a row is.
type Location struct{ File, Row uint32 }

// Stamp is the user's note of what the index holds. It is nil after any change, and then the content is unknown
// to a later process.
func (x *Index) Stamp() []byte { panic("unwritten") }

// SetStamp comes after Flush.
func (x *Index) SetStamp(stamp []byte) { panic("unwritten") }

// Put copies the key. Changes gather, in any order, and are written when they are many. The last for a key wins.
func (x *Index) Put(key []byte, location Location) error { panic("unwritten") }

// Delete is like Put.
func (x *Index) Delete(key []byte) error { panic("unwritten") }

// Flush writes the changes that have gathered.
func (x *Index) Flush() error { panic("unwritten") }

// Clear removes all keys with a prefix, which may be empty.
func (x *Index) Clear(prefix []byte) error { panic("unwritten") }

// Cursor sees the index as it was when Read was called. It is fastest for keys that ascend.
type Cursor struct{}

// Read flushes first. The index may be changed while the cursor is open.
func (x *Index) Read() (*Cursor, error) { panic("unwritten") }

// Find looks up one key.
func (c *Cursor) Find(key []byte) (_ Location, found bool, _ error) { panic("unwritten") }

// Scan lends each key with a prefix, until visit returns false.
func (c *Cursor) Scan(prefix []byte, visit func(key []byte, location Location) bool) error { panic("unwritten") }

// Close must come before that of the store.
func (c *Cursor) Close() { panic("unwritten") }
