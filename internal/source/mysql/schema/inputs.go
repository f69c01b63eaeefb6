package schema

// IsInput reports whether a generated column may rest on a column.
func (t *Table) IsInput(c *Column) bool {
	for _, traits := range t.Traits {
		if traits.restsOn(c.Name) {
			return true
		}
	}
	return false
}
