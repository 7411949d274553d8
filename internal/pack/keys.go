package pack

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
)

// Keys are PEM, as OpenSSL writes them: PKCS #8 and SubjectPublicKeyInfo.
const (
	privateBlock = "PRIVATE KEY"
	publicBlock  = "PUBLIC KEY"
)

// KeyID is a key's fingerprint.
func KeyID(key ed25519.PublicKey) string { return fmt.Sprintf("%.8x", sha256.Sum256(key)) }

// NewKey returns the two files of a new key, and its id.
func NewKey() (private, public []byte, id string, err error) {
	publicKey, privateKey, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, "", err
	}
	if private, err = x509.MarshalPKCS8PrivateKey(privateKey); err == nil {
		public, err = x509.MarshalPKIXPublicKey(publicKey)
	}
	return pem.EncodeToMemory(&pem.Block{Type: privateBlock, Bytes: private}), pem.EncodeToMemory(&pem.Block{Type: publicBlock, Bytes: public}), KeyID(publicKey), err
}

// ParsePrivateKey reads the first key of a file.
func ParsePrivateKey(file []byte) (ed25519.PrivateKey, error) {
	keys, err := parseKeys[ed25519.PrivateKey](file, privateBlock, x509.ParsePKCS8PrivateKey)
	if err != nil {
		return nil, err
	}
	return keys[0], nil
}

// ParsePublicKeys reads a file of one key or more.
func ParsePublicKeys(file []byte) ([]ed25519.PublicKey, error) {
	return parseKeys[ed25519.PublicKey](file, publicBlock, x509.ParsePKIXPublicKey)
}

func parseKeys[Key any](file []byte, kind string, parse func([]byte) (any, error)) (keys []Key, err error) {
	for block, rest := pem.Decode(file); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != kind {
			return nil, fmt.Errorf("it holds a %.40q, and not a %q", block.Type, kind)
		}
		parsed, _ := parse(block.Bytes) // What does not parse is no key.
		key, ok := parsed.(Key)
		if !ok {
			return nil, errors.New("it is not an Ed25519 key")
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no key in PEM form; `thymus pack keygen` makes one")
	}
	return keys, nil
}
