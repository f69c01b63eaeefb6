package files

import (
	"fmt"
	"regexp"
	"time"

	"github.com/plainrow/plainrow/internal/format/compression"
	"github.com/plainrow/plainrow/internal/sink"
)

// Options say where files go and when they are complete.
type Options struct {
	Path      string
	Extension string
	// MaxSize is that of a file as it grows, before it is finished.
	MaxSize int64
	MaxAge  time.Duration

	// finish names the way in which this run's files are finished, and suffix is what that adds to their names.
	finish, suffix string
	// formats has the Finish of each format by its name, also of those that an earlier run may have written.
	formats map[string]sink.Finish
}

// safeExtension matters for a program's own format.
var safeExtension = regexp.MustCompile(`^(\.[A-Za-z0-9_-]{1,20}){1,3}$`)

// NewOptions returns those of an output, with no Path.
func NewOptions(o sink.Options) (Options, error) {
	if !safeExtension.MatchString(o.Format.Extension) {
		return Options{}, fmt.Errorf("the format's extension %q is not a dot and letters or digits, as in .txt",
			o.Format.Extension)
	}
	options := Options{Extension: o.Format.Extension, MaxSize: o.FileSize, MaxAge: o.FileAge}
	options.formats = map[string]sink.Finish{}
	for _, other := range o.OtherFormats {
		options.formats[string(other.Name)] = other.Finish
	}
	if o.Format.Finish != nil {
		options.finish = string(o.Format.Name)
		options.formats[options.finish] = o.Format.Finish
		return options, nil
	}
	method, err := compression.Choose(o.Format.Name, o.Compression)
	options.finish, options.suffix = method.Name, method.Suffix
	return options, err
}

// finisher goes by the part alone, which a run with other settings may have begun.
func (o Options) finisher(p *Part) (sink.Finish, error) {
	if finish := o.formats[p.Finish]; finish != nil {
		return finish, nil
	}
	if compress := compression.Named(p.Finish); compress != nil {
		return compress, nil
	}
	return nil, fmt.Errorf("an earlier run left %s to be finished as %s, which this program cannot do; "+
		"run that one once more", p.Path(), p.Finish)
}
