package pack

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A file is JSON Lines: a seal, then the signed body, which is the manifest and a rule a line.
const (
	// Magic is how every format of pack begins.
	Magic = `{"thymus_pack":`
	seal  = Magic + `1,"key":"%s","signature":"%x"}` + "\n"
	// FirstRuleLine counts from 1.
	FirstRuleLine = 3
	// domain keeps a signature from serving any other purpose, or format.
	domain = "Thymus rule pack, format 1\x00"
)

var (
	sealForm   = regexp.MustCompile(`^\{"thymus_pack":1,"key":"([0-9a-f]{16})","signature":"([0-9a-f]{128})"\}$`)
	formatForm = regexp.MustCompile(`^\{"thymus_pack":([2-9]|[1-9][0-9]{1,8})[,}]`)

	errTooLarge = fmt.Errorf("it is over %d MiB", MaxSize>>20)
)

// Sign returns a pack's file.
func Sign(p Pack, key ed25519.PrivateKey) ([]byte, error) {
	if err := p.validate(); err != nil {
		return nil, err
	}
	body, err := json.Marshal(p.Manifest)
	for i := 0; i < len(p.Rules) && err == nil; i++ {
		var line []byte
		line, err = json.Marshal(p.Rules[i])
		body = append(append(body, '\n'), line...)
	}
	file := sealed(body, key)
	if err == nil && len(file)+bytes.Count(file, []byte("\n")) > MaxSize { // It may come to have CRLF.
		err = errTooLarge
	}
	return file, err
}

func sealed(body []byte, key ed25519.PrivateKey) []byte {
	signature := ed25519.Sign(key, slices.Concat([]byte(domain), body))
	return fmt.Appendf(nil, seal+"%s\n", KeyID(key.Public().(ed25519.PublicKey)), signature, body)
}

// Read returns a pack that one of the keys signed, and that has not expired by now. It
// parses nothing before the signature has passed, and its errors quote none of the file.
// A byte order mark, CRLF and blank space at the end are no part of what is signed.
func Read(r io.Reader, trusted []ed25519.PublicKey, now time.Time) (Verified, error) {
	file, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err != nil {
		return Verified{}, err
	}
	if len(file) > MaxSize {
		return Verified{}, errTooLarge
	}
	file = bytes.TrimRight(bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n")), " \t\r\n")
	first, body, _ := bytes.Cut(file, []byte("\n"))
	key, err := verify(first, body, trusted)
	if err != nil {
		return Verified{}, err
	}
	p, err := parse(body)
	if err != nil {
		return Verified{}, fmt.Errorf("its signature is good, but it is not valid: %w", err)
	}
	if !p.Expires.After(now) {
		return Verified{}, fmt.Errorf("it is stale: it expired at %s; ask its publisher for a newer version", p.Expires.UTC().Format(time.RFC3339))
	}
	return Verified{p, key, fmt.Sprintf("%x", sha256.Sum256(body))}, nil
}

func verify(first, body []byte, trusted []ed25519.PublicKey) (keyID string, err error) {
	if format := formatForm.FindSubmatch(first); format != nil {
		return "", fmt.Errorf("it has format %s, and this release reads format 1: upgrade Thymus", format[1])
	}
	parts := sealForm.FindSubmatch(first)
	if parts == nil {
		return "", errors.New("it is not a rule pack, or its first line was changed or reformatted")
	}
	keyID = string(parts[1])
	i := slices.IndexFunc(trusted, func(key ed25519.PublicKey) bool { return KeyID(key) == keyID })
	if i < 0 {
		return "", fmt.Errorf("it names key %s, which is not among the trusted keys", keyID)
	}
	signature, _ := hex.DecodeString(string(parts[2])) // The form allows only hex.
	if !ed25519.Verify(trusted[i], slices.Concat([]byte(domain), body), signature) {
		return "", fmt.Errorf("its signature does not match: it was changed or cut short since key %s signed it, or that key never did", keyID)
	}
	return keyID, nil
}

func parse(body []byte) (p Pack, err error) {
	if bytes.Count(body, []byte("\n")) > MaxRules {
		return p, errTooManyRules
	}
	lines := bytes.Split(body, []byte("\n"))
	p.Rules = make([]Rule, len(lines)-1)
	for i, line := range lines {
		var into any = &p.Manifest
		if i > 0 {
			into = &p.Rules[i-1]
		}
		if json.Unmarshal(line, into, json.RejectUnknownMembers(true)) != nil {
			return p, fmt.Errorf("line %d is not JSON with this format's fields", i+2)
		}
	}
	return p, p.validate()
}
