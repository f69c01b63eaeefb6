package plainrow

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/flat"
	"github.com/plainrow/plainrow/internal/pipeline"
	"github.com/plainrow/plainrow/internal/shape"
	"github.com/plainrow/plainrow/internal/sink/dir"
	"github.com/plainrow/plainrow/internal/sink/stdout"
)

var (
	formats = []string{"flat"}
	// formatPrefix leaves a path such as ./day=1 alone.
	formatPrefix = regexp.MustCompile(`^([A-Za-z]+)=(.*)$`)
)

// outputs also returns where the state lives, which is nowhere if it is empty.
func (c *Config) outputs(details []change.Column, decisions *shape.Decisions) (outputs []pipeline.Output, stateDir string, err error) {
	encoding, err := flat.New(flat.Options{
		SourceName: c.Name, Decimals: c.Decimals, HexBinary: c.Binary == "hex", OmitNulls: c.OmitNulls,
		Meta: c.Meta, MetaPrefix: c.MetaPrefix, Details: details, Log: c.Log,
	}, decisions)
	if err != nil {
		return nil, "", err
	}
	stateDir = c.State
	for _, destination := range c.To {
		if match := formatPrefix.FindStringSubmatch(destination); match != nil {
			if err := choose("--to: the format", &match[1], formats...); err != nil {
				return nil, "", fmt.Errorf("%w, or write a directory with = in its name as ./%s", err, destination)
			}
			destination = match[2]
		}
		switch {
		case destination == "", strings.Contains(destination, "://"):
			return nil, "", errors.New("--to takes - or a directory")
		case destination == "-":
			outputs = append(outputs, pipeline.Output{Format: encoding, Sink: stdout.New(c.Stdout)})
			continue
		case stateDir == "":
			stateDir = filepath.Join(destination, ".plainrow")
		}
		files := dir.New(dir.Options{Path: destination, Extension: flat.Extension, MaxSize: c.FileSize, MaxAge: c.FileAge})
		outputs = append(outputs, pipeline.Output{Format: encoding, Sink: files})
	}
	return outputs, stateDir, nil
}
