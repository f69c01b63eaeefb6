package plainrow

import (
	"io"

	"github.com/plainrow/plainrow/internal/engine"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/transform/mask"
)

// GenerateKey makes a file for Config.MaskKey. It never replaces one.
func GenerateKey(path string) error { return mask.Generate(path) }

// RotateKey gives a key file new keys, which later runs use. What the old ones encrypted can still be unmasked.
func RotateKey(path string) error { return mask.Rotate(path) }

// Unmask copies lines of JSON, CSV, dead letters or bare encrypted values to config.Stdout, with
// all that config.MaskKey encrypted in the clear.
func Unmask(input io.Reader, config Config) error { return engine.Unmask(input, spec.Config(config)) }
