//go:build !linux

package testenv

import (
	"context"
	"net"
)

// FreeAddress returns a loopback address that nothing listens on. Another process may take it at any time.
func FreeAddress() (string, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
