package kafka

// Holders returns the holder of each name that is claimed by now. The caller must not change the map.
func (n *Names) Holders() (map[string][]byte, error) {
	err := n.refresh()
	return n.holders, err
}
