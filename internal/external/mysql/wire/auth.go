package wire

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	"filippo.io/edwards25519"
)

// The ways to log in, by the names of the client's plugins.
const (
	nativePassword      = "mysql_native_password"
	cachingSHA2Password = "caching_sha2_password"
	sha256Password      = "sha256_password"
	ed25519Password     = "client_ed25519"
	// clearPassword is for accounts whose password the server checks elsewhere, as with LDAP or a cloud's tokens.
	clearPassword = "mysql_clear_password"
)

var errUnexpectedPacket = errors.New("it sent an unexpected packet during the login")

// ErrClearPassword keeps a password from a network on which the user has expected TLS.
var ErrClearPassword = errors.New("the server asks for the password as it is, and offers no TLS; " +
	"turn TLS on there, or add ?ssl-mode=disabled to the URL if the way is safe, as to a local proxy")

var errLongPassword = errors.New("a password of this length can only be sent under TLS")

// authenticator proves that we know the password.
type authenticator struct {
	password  string
	method    string
	challenge []byte
	// encrypted says that the connection is under TLS, so that the password itself may be sent.
	encrypted bool
	// wantedTLS says that the user has not turned TLS off.
	wantedTLS bool
}

// answer is the method's first answer.
func (a *authenticator) answer() ([]byte, error) {
	const askForKey = 1
	switch a.method {
	case nativePassword:
		return scrambleSHA1(a.password, a.nonce()), nil
	case cachingSHA2Password:
		return scrambleSHA256(a.password, a.nonce()), nil
	case sha256Password:
		if a.encrypted || a.password == "" {
			return a.terminatedPassword(), nil
		}
		return []byte{askForKey}, nil
	case ed25519Password:
		return signEd25519(a.password, a.challenge)
	case clearPassword:
		if a.wantedTLS && !a.encrypted {
			return nil, ErrClearPassword
		}
		return a.terminatedPassword(), nil
	}
	return nil, fmt.Errorf("auth plugin '%s' is not supported", a.method)
}

// answerMore answers a later packet of the method. It returns nil if no answer is due.
func (a *authenticator) answerMore(data []byte) ([]byte, error) {
	const askForKey, foundInCache, needsPassword = 2, "\x03", "\x04"
	switch {
	case a.method != cachingSHA2Password && a.method != sha256Password:
		return nil, errUnexpectedPacket
	case string(data) == foundInCache:
		return nil, nil
	case string(data) == needsPassword && a.encrypted:
		return a.terminatedPassword(), nil
	case string(data) == needsPassword:
		return []byte{askForKey}, nil
	}
	return a.encryptPassword(data)
}

// nonce is the challenge without the NUL that servers put after it.
func (a *authenticator) nonce() []byte {
	const size = 20
	return a.challenge[:min(size, len(a.challenge))]
}

func (a *authenticator) terminatedPassword() []byte { return appendTerminated(nil, a.password) }

func (a *authenticator) encryptPassword(publicKeyPEM []byte) ([]byte, error) {
	block, _ := pem.Decode(publicKeyPEM)
	if block == nil {
		return nil, errUnexpectedPacket
	}
	key, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read its public key: %w", err)
	}
	rsaKey, isRSA := key.(*rsa.PublicKey)
	if !isRSA {
		return nil, errors.New("its public key is not for RSA")
	}
	encrypted, err := rsa.EncryptOAEP(sha1.New(), rand.Reader, rsaKey, xor(a.terminatedPassword(), a.nonce()), nil)
	if errors.Is(err, rsa.ErrMessageTooLong) {
		return nil, errLongPassword
	}
	return encrypted, err
}

// xor changes data in place, and repeats a mask that is shorter.
func xor(data, mask []byte) []byte {
	for i := range data {
		data[i] ^= mask[i%len(mask)]
	}
	return data
}

func scrambleSHA1(password string, nonce []byte) []byte {
	if password == "" {
		return nil
	}
	once := sha1.Sum([]byte(password))
	twice := sha1.Sum(once[:])
	mask := sha1.Sum(slices.Concat(nonce, twice[:]))
	return xor(once[:], mask[:])
}

func scrambleSHA256(password string, nonce []byte) []byte {
	if password == "" {
		return nil
	}
	once := sha256.Sum256([]byte(password))
	twice := sha256.Sum256(once[:])
	mask := sha256.Sum256(slices.Concat(twice[:], nonce))
	return xor(once[:], mask[:])
}

// signEd25519 signs as RFC 8032 says. MariaDB takes the password for the private key,
// which crypto/ed25519 accepts only with 32 bytes.
func signEd25519(password string, message []byte) ([]byte, error) {
	expanded := sha512.Sum512([]byte(password))
	secret, err := edwards25519.NewScalar().SetBytesWithClamping(expanded[:32])
	if err != nil {
		return nil, err
	}
	publicKey := new(edwards25519.Point).ScalarBaseMult(secret).Bytes()

	nonce, err := hashToScalar(expanded[32:], message)
	if err != nil {
		return nil, err
	}
	commitment := new(edwards25519.Point).ScalarBaseMult(nonce).Bytes()
	challenge, err := hashToScalar(commitment, publicKey, message)
	if err != nil {
		return nil, err
	}
	response := edwards25519.NewScalar().MultiplyAdd(challenge, secret, nonce)
	return slices.Concat(commitment, response.Bytes()), nil
}

func hashToScalar(parts ...[]byte) (*edwards25519.Scalar, error) {
	sum := sha512.Sum512(slices.Concat(parts...))
	return edwards25519.NewScalar().SetUniformBytes(sum[:])
}
