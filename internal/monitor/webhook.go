package monitor

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	sendTimeout = 15 * time.Second
	// minSecret is the Standard Webhooks minimum, in bytes.
	minSecret = 24
)

// webhook posts events after the Standard Webhooks specification. Its URL is a credential,
// so no error names any part of it.
type webhook struct {
	url    string
	key    []byte
	client *http.Client
}

func newWebhook(address, secret string) (webhook, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return webhook{}, errors.New("the webhook's URL must look like https://HOST/PATH")
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if secret != "" && (err != nil || len(key) < minSecret) {
		return webhook{}, fmt.Errorf("the webhook's secret must be whsec_ and the base64 of at least %d random bytes", minSecret)
	}
	return webhook{address, key, &http.Client{
		Timeout:       sendTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (w webhook) send(ctx context.Context, e event, now time.Time) error {
	body, err := json.Marshal(e)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return withoutAddress(err)
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	req.Close = true // Events are too rare to keep a connection for.
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Webhook-Id", e.ID)
	req.Header.Set("Webhook-Timestamp", timestamp)
	if len(w.key) > 0 {
		req.Header.Set("Webhook-Signature", w.sign(e.ID, timestamp, body))
	}
	reply, err := w.client.Do(req)
	if err != nil {
		return withoutAddress(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered with status %d", reply.StatusCode)
	}
	return nil
}

func (w webhook) sign(id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, w.key)
	mac.Write(fmt.Appendf(nil, "%s.%s.%s", id, timestamp, body))
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// withoutAddress names the cause of a failure in words of its own.
func withoutAddress(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the receiver's name was not found")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the receiver's certificate is not trusted")
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return errors.New("the receiver did not answer in time")
	}
	return errors.New("the connection to the receiver failed")
}
