package testenv

import (
	"errors"
	"net"
	"syscall"
	"testing"
)

func TestFreeAddressIsKeptForItsCaller(t *testing.T) {
	// So many ports would hold a repeat, if each were let go before the next is picked.
	const ports = 500
	given := map[string]bool{}
	var address string
	for range ports {
		var err error
		address, err = FreeAddress()
		must(t, err)
		given[address] = true
	}
	if len(given) != ports {
		t.Errorf("%d addresses of %d differ", len(given), ports)
	}

	// A server starts, ends and starts again.
	for range 2 {
		if _, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("with no server, dialling gives %v", err)
		}
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		must(t, err)
		must(t, listener.Close())
	}
}
