package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	headerTimeout = 30 * time.Second
	// readTimeout is for a whole request. A reply may take any time, but a client must accept
	// each write of it within writeTimeout.
	readTimeout  = 2 * time.Minute
	writeTimeout = 2 * time.Minute
	idleTimeout  = 2 * time.Minute
)

// site is an address that is being listened on.
type site struct {
	listener net.Listener
	server   *http.Server
}

// listen returns a site that does not serve yet. Its TLS settings may be nil.
func listen(flag, address string, secure *tls.Config, handler http.HandlerFunc, log *slog.Logger) (*site, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --%s", err, flag)
	}
	return &site{impatientListener{listener.(*net.TCPListener)}, &http.Server{
		Handler: handler, TLSConfig: secure,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		// A stream of HTTP/2 can stall on flow control, where no write's deadline would end it.
		Protocols: onlyHTTP1(),
	}}, nil
}

func onlyHTTP1() *http.Protocols {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	return protocols
}

func (s *site) serve() error {
	if s.server.TLSConfig != nil {
		return s.server.ServeTLS(s.listener, "", "")
	}
	return s.server.Serve(s.listener)
}

func (s *site) address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// url is one that works on this machine, also for a site that listens on every address.
func (s *site) url() string {
	scheme, address := "http", *s.address()
	if s.server.TLSConfig != nil {
		scheme = "https"
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return scheme + "://" + address.String()
}

// impatientListener's connections give up on a client that has stopped reading.
type impatientListener struct{ *net.TCPListener }

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return &impatientConn{TCPConn: conn}, nil
}

type impatientConn struct{ *net.TCPConn }

func (c *impatientConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return 0, err
	}
	return c.TCPConn.Write(p)
}
