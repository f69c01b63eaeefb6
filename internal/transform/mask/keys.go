// Package mask hides personal values before any format sees them.
package mask

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/tink-crypto/tink-go/v2/aead"
	"github.com/tink-crypto/tink-go/v2/daead"
	"github.com/tink-crypto/tink-go/v2/insecurecleartextkeyset"
	"github.com/tink-crypto/tink-go/v2/keyset"
	"github.com/tink-crypto/tink-go/v2/prf"
	tinkpb "github.com/tink-crypto/tink-go/v2/proto/tink_go_proto"
	"github.com/tink-crypto/tink-go/v2/tink"

	"github.com/plainrow/plainrow/internal/base/durable"
	"github.com/plainrow/plainrow/internal/base/textfile"
)

const keyFormat = 1

// keyFile holds a Tink keyset for each of the methods that need one.
type keyFile struct {
	Format  int                        `json:"plainrow_mask_key"`
	Keysets map[Method]json.RawMessage `json:"keysets"`
}

var templates = map[Method]func() *tinkpb.KeyTemplate{
	Encrypt: daead.AESSIVKeyTemplate, Random: aead.AES256GCMSIVKeyTemplate, Hash: prf.HMACSHA256PRFKeyTemplate,
}

type keysets map[Method]*keyset.Handle

func readKeysets(path string) (keysets, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	// The parsers' errors are left out, since they may quote a key.
	notKeys := fmt.Errorf("%s is not a key file of plainrow keygen", path)
	var file keyFile
	if json.Unmarshal([]byte(text), &file) != nil || file.Format < 1 {
		return nil, notKeys
	} else if file.Format > keyFormat {
		return nil, fmt.Errorf("%s has format %d, which needs a newer plainrow", path, file.Format)
	}
	sets := keysets{}
	for method := range templates {
		reader := keyset.NewJSONReader(bytes.NewReader(file.Keysets[method]))
		if sets[method], err = insecurecleartextkeyset.Read(reader); err != nil {
			return nil, notKeys
		}
	}
	return sets, nil
}

// withNewKeys returns a file that has the keys of sets and a new one for each method, which is used from now on.
func (sets keysets) withNewKeys() ([]byte, error) {
	file := keyFile{keyFormat, map[Method]json.RawMessage{}}
	for method, template := range templates {
		manager := keyset.NewManager()
		if sets != nil {
			manager = keyset.NewManagerFromHandle(sets[method])
		}
		id, err := manager.Add(template())
		if err := errors.Join(err, manager.SetPrimary(id)); err != nil {
			return nil, err
		}
		handle, err := manager.Handle()
		if err != nil {
			return nil, err
		}
		var text bytes.Buffer
		if err := insecurecleartextkeyset.Write(handle, keyset.NewJSONWriter(&text)); err != nil {
			return nil, err
		}
		file.Keysets[method] = text.Bytes()
	}
	text, err := json.MarshalIndent(file, "", "  ")
	return append(text, '\n'), err
}

// Generate makes a key file that only its owner can read. It never replaces one.
func Generate(path string) error {
	text, err := keysets(nil).withNewKeys()
	if err != nil {
		return err
	}
	claim, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s exists, and without its keys nothing that they masked could be read; "+
			"add --rotate to give it new ones too", path)
	} else if err != nil {
		return err
	}
	return errors.Join(claim.Close(), durable.WriteFile(path, text))
}

// Rotate adds new keys to a file. The old ones still decrypt.
func Rotate(path string) error {
	sets, err := readKeysets(path)
	if err != nil {
		return err
	}
	text, err := sets.withNewKeys()
	if err != nil {
		return err
	}
	return durable.WriteFile(path, text)
}

// Keys is a key file, ready for use from any goroutine.
type Keys struct {
	sets          keysets
	deterministic tink.DeterministicAEAD
	random        tink.AEAD
	hash          *prf.Set
}

// Load reads a key file.
func Load(path string) (k *Keys, err error) {
	k = new(Keys)
	if k.sets, err = readKeysets(path); err != nil {
		return nil, err
	}
	var problems [3]error
	k.deterministic, problems[0] = daead.New(k.sets[Encrypt])
	k.random, problems[1] = aead.New(k.sets[Random])
	k.hash, problems[2] = prf.NewPRFSet(k.sets[Hash])
	if err := errors.Join(problems[:]...); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return k, nil
}

var stateContext = []byte("state")

// Seal implements state.Cipher.
func (k *Keys) Seal(plain []byte) ([]byte, error) { return k.random.Encrypt(plain, stateContext) }

// Open implements state.Cipher.
func (k *Keys) Open(sealed []byte) ([]byte, error) { return k.random.Decrypt(sealed, stateContext) }
