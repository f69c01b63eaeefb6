package spec

import (
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/transform/mask"
)

// Masks are the keys and the rules of --mask, --mask-json and --no-mask.
type Masks struct {
	Keys             *mask.Keys
	Columns, Members []mask.Rule
	Clear            pattern.List
}

// compileMasks returns nil if nothing is masked.
func compileMasks(c Config) (m *Masks, err error) {
	switch {
	case c.MaskKey == "" && len(c.Mask)+len(c.MaskJSON)+len(c.NoMask) > 0:
		return nil, errors.New("--mask, --mask-json and --no-mask need --mask-key FILE; " +
			"make one with plainrow keygen FILE")
	case c.MaskKey == "":
		return nil, nil
	}
	m = new(Masks)
	if m.Keys, err = loadKeys(c.MaskKey); err != nil {
		return nil, err
	}
	if m.Columns, err = mask.ParseRules("--mask", c.Mask); err != nil {
		return nil, err
	}
	if m.Members, err = mask.ParseRules("--mask-json", c.MaskJSON); err != nil {
		return nil, err
	}
	m.Clear, err = pattern.Compile("--no-mask", c.NoMask)
	return m, err
}

func loadKeys(path string) (*mask.Keys, error) {
	keys, err := mask.Load(path)
	if err != nil {
		return nil, fmt.Errorf("--mask-key: %w", err)
	}
	return keys, nil
}

// Keys is for a command that needs only the keys of a Config. It fails with a *ConfigError.
func Keys(c Config) (*mask.Keys, error) {
	if c.MaskKey == "" {
		return nil, &ConfigError{errors.New("name the key file with --mask-key")}
	}
	keys, err := loadKeys(c.MaskKey)
	if err != nil {
		return nil, &ConfigError{err}
	}
	return keys, nil
}

// Cipher hides values of masked columns in the state. It is nil if nothing is masked.
func (s *Spec) Cipher() state.Cipher {
	if s.Masks == nil {
		return nil
	}
	return s.Masks.Keys
}
