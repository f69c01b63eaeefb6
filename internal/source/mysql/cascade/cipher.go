package cascade

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"hash"
)

const (
	// secretSize is a key for hashing, and one for encryption.
	secretSize = 64
	// digestSize gives a billion values less than one chance in a hundred billion that two of them meet.
	digestSize = 12
)

// digest stands for a row, or for the values of a reference.
type digest [digestSize]byte

// rowCipher hides values, since any column may be masked.
type rowCipher struct {
	cipher.AEAD
	mac hash.Hash
	sum []byte
}

func newRowCipher(secret []byte) (*rowCipher, error) {
	if len(secret) != secretSize {
		return nil, errors.New("its key is damaged")
	}
	block, err := aes.NewCipher(secret[:secretSize/2])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &rowCipher{AEAD: aead, mac: hmac.New(sha256.New, secret[secretSize/2:])}, err
}

func (c *rowCipher) digest(data []byte) digest {
	c.mac.Reset()
	c.mac.Write(data)
	c.sum = c.mac.Sum(c.sum[:0])
	return digest(c.sum)
}
