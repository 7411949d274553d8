package server

import (
	"crypto/sha256"
	"net/http"
	"net/url"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
)

// keyHeader carries a Thymus key beside the upstream's own.
const keyHeader = dialect.HeaderPrefix + "Key"

// credentialHeaders are where the APIs' SDKs put their key.
var credentialHeaders = []string{keyHeader, "Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"}

// keyring holds hashes, so that the time of a look-up says nothing about a key.
type keyring map[[sha256.Size]byte]bool

func newKeyring(keys []string) keyring {
	ring := keyring{}
	for _, key := range keys {
		ring[sha256.Sum256([]byte(strings.TrimSpace(key)))] = true
	}
	return ring
}

func (k keyring) has(key string) bool { return key != "" && k[sha256.Sum256([]byte(key))] }

// bearer returns a header's value without the scheme "Bearer", if it has that.
func bearer(value string) string {
	if scheme, token, ok := strings.Cut(value, " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return value
}

// admits reports whether r holds a key, and takes every key out of it, so that none goes
// upstream.
func (k keyring) admits(r *http.Request) (admitted bool) {
	for _, name := range credentialHeaders {
		if k.has(bearer(r.Header.Get(name))) {
			admitted = true
			r.Header.Del(name)
		}
	}
	if !strings.Contains(r.URL.RawQuery, "key=") {
		return admitted
	}
	if query, _ := url.ParseQuery(r.URL.RawQuery); k.has(query.Get("key")) {
		query.Del("key")
		admitted, r.URL.RawQuery = true, query.Encode()
	}
	return admitted
}

var (
	errNoKey = dialect.Errorf(http.StatusUnauthorized, "invalid_api_key",
		"this needs a Thymus client key: send it as the API key, or in %s if the upstream needs its own", keyHeader)
	errKeyless = dialect.Errorf(http.StatusUnauthorized, "invalid_api_key",
		"beyond loopback, the check API and the webhooks need a client key, and this server has none: start it with THYMUS_CLIENT_KEY set")
)
