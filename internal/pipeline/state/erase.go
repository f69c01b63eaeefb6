package state

import "fmt"

// Erasable is a Lease on a place that holds nothing else, such as a topic.
type Erasable interface {
	// Erase removes the place. If it succeeds, only Release may follow.
	Erase() error
}

// Erase removes all files of a lease. Their place goes too, if it can and the user has the right.
func Erase(lease Lease) error {
	if place, isOwn := lease.(Erasable); isOwn && place.Erase() == nil {
		return nil
	}
	if err := removeAll(lease); err != nil {
		return fmt.Errorf("cannot remove the state in %s: %w", lease, err)
	}
	return nil
}

func removeAll(files Files) error {
	names, err := files.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := files.Remove(name); err != nil {
			return err
		}
	}
	return files.Commit()
}
