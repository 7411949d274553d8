package dialect

import (
	"bytes"
	"encoding/base64"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// IsTextType reports whether a media type is one of plain text.
func IsTextType(media string) bool {
	media, _, _ = mime.ParseMediaType(media) // One that does not parse is empty.
	_, subtype, _ := strings.Cut(media, "/")
	switch strings.TrimPrefix(subtype[strings.LastIndexByte(subtype, '+')+1:], "x-") {
	case "json", "xml", "yaml", "javascript", "typescript", "python", "sh", "sql", "csv", "toml":
		return true
	}
	return strings.HasPrefix(media, "text/")
}

// Base64 adds the text that the string v encodes as content, and reports false if it holds none.
// An edit of that text is encoded again.
func (c *Collector) Base64(v Value) bool { return c.addDecoded(v, 0) }

// DataURL is Base64 for a "data:" URL.
func (c *Collector) DataURL(v Value) bool {
	header, ok := textURLHeader(v)
	return ok && c.addDecoded(v, header)
}

// IsTextURL reports whether v is a "data:" URL of base64 text.
func IsTextURL(v Value) bool {
	_, ok := textURLHeader(v)
	return ok
}

func textURLHeader(v Value) (size int, ok bool) {
	const longest = 256
	raw := v.Raw()
	head, _, _ := bytes.Cut(raw[:min(len(raw), longest)], []byte(","))
	header := strings.TrimPrefix(unescapeLoosely(string(head)), `"`)
	media, isData := strings.CutPrefix(header, "data:")
	media, isBase64 := strings.CutSuffix(media, ";base64")
	return len(header) + len(","), v.Kind() == '"' && isData && isBase64 && IsTextType(media)
}

func (c *Collector) addDecoded(v Value, header int) bool {
	text := v.Bytes()
	if v.Kind() != '"' || header > len(text) {
		return false
	}
	// Google's SDKs use the alphabet for URLs.
	encoding, encoded := base64.RawStdEncoding, bytes.TrimRight(text[header:], "=\r\n")
	if bytes.ContainsAny(encoded, "-_") {
		encoding = base64.RawURLEncoding
	}
	decoded, err := encoding.AppendDecode(nil, encoded)
	if err == nil && !utf8.Valid(decoded) {
		// This reads UTF-16 by its byte order mark, and anything else as far as it is UTF-8.
		decoded, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), decoded)
	}
	if err == nil {
		c.content = append(c.content, origin{Value: v, file: &encodedText{string(text[:header]), string(decoded)}})
	}
	return err == nil
}

// encodedText is text that a request holds in base64, after a header.
type encodedText struct{ header, text string }

func (e *encodedText) encode(text string) string {
	return e.header + base64.StdEncoding.EncodeToString([]byte(text))
}
