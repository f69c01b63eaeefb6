package mask

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"
)

// Method is a way to hide a value.
type Method string

// The methods.
const (
	Encrypt Method = "encrypt"
	Random  Method = "random"
	Hash    Method = "hash"
	Redact  Method = "redact"
	Drop    Method = "drop"
)

// An encrypted token is enc1, one of these, a colon, and Tink's ciphertext in URL-safe base64.
const (
	holdsText = 's'
	holdsJSON = 'j'
	// holdsEvent is an input that could not be read.
	holdsEvent = 'e'
)

var encryptedToken = regexp.MustCompile(`enc1[sje]:[\w-]{28,}`)

const tokenHead = len("enc1s:")

// appendToken appends the masked form of a value. All but a redacted one is free of characters that need escapes.
func (k *Keys) appendToken(dst []byte, method Method, holds byte, plain []byte) (_ []byte, err error) {
	var hidden []byte
	switch method {
	case Redact:
		return appendRedacted(dst, plain), nil
	case Hash:
		dst = append(dst, "hash1:"...)
		hidden, err = k.hash.ComputePrimaryPRF(plain, 32)
	case Random:
		dst = append(append(dst, "enc1"...), holds, ':')
		hidden, err = k.random.Encrypt(plain, []byte{holds})
	default:
		dst = append(append(dst, "enc1"...), holds, ':')
		hidden, err = k.deterministic.EncryptDeterministically(plain, []byte{holds})
	}
	return base64.RawURLEncoding.AppendEncode(dst, hidden), err
}

// appendRedacted shows the last third of the characters, and at most four.
func appendRedacted(dst, plain []byte) []byte {
	count := utf8.RuneCount(plain)
	for range count - min(count/3, 4) {
		_, size := utf8.DecodeRune(plain)
		dst, plain = append(dst, '*'), plain[size:]
	}
	return append(dst, plain...)
}

// SealEvent returns a token for an input that cannot be masked in parts.
func (k *Keys) SealEvent(event []byte) ([]byte, error) {
	return k.appendToken(nil, Random, holdsEvent, event)
}

// Decrypt returns the text in a token of the methods encrypt and random.
func (k *Keys) Decrypt(token []byte) ([]byte, error) {
	if !bytes.Equal(encryptedToken.Find(token), token) || len(token) == 0 {
		return nil, errors.New("this is not an encrypted value, which begins with enc1")
	}
	holds := token[tokenHead-2 : tokenHead-1]
	if hidden, err := base64.RawURLEncoding.AppendDecode(nil, token[tokenHead:]); err == nil {
		if plain, err := k.deterministic.DecryptDeterministically(hidden, holds); err == nil {
			return plain, nil
		}
		if plain, err := k.random.Decrypt(hidden, holds); err == nil {
			return plain, nil
		}
	}
	return nil, errors.New("a value was encrypted under another key file, or is damaged")
}

// fingerprint changes if the same value would get another token.
func (k *Keys) fingerprint(method Method) string {
	if set := k.sets[method]; set != nil {
		return fmt.Sprint(method, " ", set.KeysetInfo().GetPrimaryKeyId())
	}
	return string(method)
}
