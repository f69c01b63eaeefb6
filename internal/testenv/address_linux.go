package testenv

import (
	"errors"
	"net/netip"
	"syscall"
)

// FreeAddress returns a loopback address that refuses connections until the caller has something listen on it.
//
// A socket that is bound but does not listen holds the port for as long as this process lives. So the kernel gives
// it to nobody else, neither before a server has started on it nor while that server is down. A server may still
// bind it, with SO_REUSEADDR, which all set.
func FreeAddress() (string, error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	address, err := reservePort(socket)
	if err != nil {
		return "", errors.Join(err, syscall.Close(socket))
	}
	return address, nil
}

func reservePort(socket int) (string, error) {
	loopback := [4]byte{127, 0, 0, 1}
	if err := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return "", err
	}
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: loopback}); err != nil {
		return "", err
	}
	bound, err := syscall.Getsockname(socket)
	if err != nil {
		return "", err
	}
	port := uint16(bound.(*syscall.SockaddrInet4).Port)
	return netip.AddrPortFrom(netip.AddrFrom4(loopback), port).String(), nil
}
