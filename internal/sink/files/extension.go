package files

import (
	"fmt"
	"regexp"
)

var safeExtension = regexp.MustCompile(`^(\.[A-Za-z0-9_-]{1,20}){1,3}$`)

// SetExtension names the files of a program's own format.
func (s *Sink) SetExtension(extension string) error {
	if !safeExtension.MatchString(extension) {
		return fmt.Errorf("the format's extension %q is not a dot and letters or digits, as in .txt", extension)
	}
	s.options.Extension = extension
	return nil
}
