package test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	secrets "github.com/plainrow/plainrow/internal/base/secret"
	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/external/mysql/wire"
	"github.com/plainrow/plainrow/internal/inspect/dbread"
	"github.com/plainrow/plainrow/internal/testenv"
)

// echoClearPassword asks for the password as a cloud's MySQL does, and refuses the login with its length.
// secure is nil for a server without TLS. Only a client's hanging up can make a step fail.
func echoClearPassword(conn net.Conn, secure *tls.Config) {
	defer func() { _ = conn.Close() }()
	var sequence byte
	send := func(payload string) {
		_, _ = conn.Write(append([]byte{byte(len(payload)), 0, 0, sequence}, payload...))
	}
	receive := func() []byte {
		var header [4]byte
		_, _ = io.ReadFull(conn, header[:])
		sequence = header[3] + 1
		payload := make([]byte, int(header[0])|int(header[1])<<8)
		_, _ = io.ReadFull(conn, payload)
		return payload
	}
	capabilities := "\xff\xf7"
	if secure != nil {
		capabilities = "\xff\xff"
	}
	send("\x0a8.4.0\x00idid12345678\x00" + capabilities + "csS\xff\x00\x15reserved..901234567890\x00mysql_native_password\x00")
	const requestForTLS = 32
	if len(receive()) == requestForTLS {
		conn = tls.Server(conn, secure)
		receive()
	}
	send("\xfemysql_clear_password\x00")
	send(fmt.Sprintf("\xff\x15\x04#28000got %d bytes", len(receive())-1))
}

// TestCloudTokensOnMySQL is for both clients: that of a run, and that of check and verify.
func TestCloudTokensOnMySQL(t *testing.T) {
	t.Parallel()
	testenv.SkipIfShort(t)
	pair, err := tls.LoadX509KeyPair(selfSigned(t))
	must(t, err)
	secure := &tls.Config{Certificates: []tls.Certificate{pair}}
	for _, c := range []struct {
		secure     *tls.Config
		mode, want string
	}{
		{secure, "preferred", "got 3000 bytes"},
		{secure, "required", "got 3000 bytes"},
		{nil, "disabled", "got 3000 bytes"},
		{nil, "preferred", "offers no TLS"},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go echoClearPassword(conn, c.secure)
			}
		}()
		command := secrets.Command{Option: "--password-command", Text: "echo " + strings.Repeat("x", 3000)}
		u, _ := serverurl.ParseWithCommand("mysql://u@"+listener.Addr().String()+"/db?ssl-mode="+c.mode, "", command)
		address, err := wire.ParseURL(u)
		must(t, err)
		_, ours := wire.Dial(t.Context(), address, time.Minute)
		_, theirs := dbread.Open(t.Context(), u, time.Minute)
		if !strings.Contains(fmt.Sprint(ours), c.want) || !strings.Contains(fmt.Sprint(theirs), c.want) {
			t.Errorf("%s gives %v and %v, want %s", c.mode, ours, theirs, c.want)
		}
	}
}
