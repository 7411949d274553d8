package proxy

import (
	"cmp"
	"iter"
	"net/http"
	"strings"

	"github.com/thymus/thymus/internal/dialect"
)

// copyEndToEnd copies the headers that are meant for the far side. Thymus's own are not.
func copyEndToEnd(dst, src http.Header) {
	for name, values := range src {
		switch name {
		case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization",
			"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings", "Expect":
		default:
			if !strings.HasPrefix(name, dialect.HeaderPrefix) {
				dst[name] = values
			}
		}
	}
	for name := range listed(src, "Connection") {
		if name = http.CanonicalHeaderKey(name); !strings.HasPrefix(name, dialect.HeaderPrefix) {
			delete(dst, name)
		}
	}
}

// dropBodyHeaders removes what describes the bytes of a body that has been rewritten.
func dropBodyHeaders(header http.Header) {
	for _, name := range []string{"Content-Length", "Content-Encoding", "Content-Md5", "Content-Digest", "Digest", "Etag"} {
		delete(header, name)
	}
}

// acceptOnlyReadable keeps the upstream from choosing a coding that the proxy cannot undo.
func acceptOnlyReadable(header http.Header) {
	var readable []string
	dropped := false
	for item := range listed(header, "Accept-Encoding") {
		coding, _, _ := strings.Cut(strings.ToLower(item), ";")
		if coding = strings.TrimSpace(coding); coding == "identity" || dialect.CanDecompress(coding) {
			readable = append(readable, item)
		} else {
			dropped = true
		}
	}
	if dropped {
		header.Set("Accept-Encoding", cmp.Or(strings.Join(readable, ", "), "identity"))
	}
}

// wantsUpgrade ignores the offer of HTTP/2 that Java's client makes with every plain
// request: it works as well when the offer is not taken up.
func wantsUpgrade(header http.Header) bool {
	for protocol := range listed(header, "Upgrade") {
		if protocol != "h2c" {
			return true
		}
	}
	return false
}

// listed yields the items of a comma-separated header.
func listed(header http.Header, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, line := range header[name] {
			for item := range strings.SplitSeq(line, ",") {
				if item = strings.TrimSpace(item); item != "" && !yield(item) {
					return
				}
			}
		}
	}
}
