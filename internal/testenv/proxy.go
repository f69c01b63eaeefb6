package testenv

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Proxy forwards loopback connections to a server, and breaks them on request.
type Proxy struct {
	listener net.Listener
	mutex    sync.Mutex
	target   string
	links    map[*link]bool
}

type link struct {
	client, server net.Conn
	stalled        atomic.Bool
}

// NewProxy starts to listen.
func NewProxy(target string) (*Proxy, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, links: map[*link]bool{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p, nil
}

// Address is where clients connect.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

func (p *Proxy) serve(client net.Conn) {
	p.mutex.Lock()
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", p.target)
	if err != nil {
		p.mutex.Unlock()
		_ = client.Close() // which tells the client that the server is down
		return
	}
	l := &link{client: client, server: server}
	p.links[l] = true
	p.mutex.Unlock()
	go func() {
		l.forward(client, server)
		if !l.stalled.Load() {
			l.close()
		}
	}()
	l.forward(server, client)
	l.close()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.links, l)
}

func (l *link) forward(to io.Writer, from io.Reader) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err == nil && !l.stalled.Load() {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

func (l *link) close() { _, _ = l.client.Close(), l.server.Close() }

func (p *Proxy) each(act func(*link)) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for l := range p.links {
		act(l)
	}
}

// Cut closes all connections.
func (p *Proxy) Cut() { p.each((*link).close) }

// Stall leaves all present connections open, but lets nothing more through.
func (p *Proxy) Stall() { p.each(func(l *link) { l.stalled.Store(true) }) }

// Redirect cuts all connections, and sends new ones to another server.
func (p *Proxy) Redirect(target string) {
	p.mutex.Lock()
	p.target = target
	p.mutex.Unlock()
	p.Cut()
}

// Close stops listening and cuts all connections.
func (p *Proxy) Close() error {
	defer p.Cut()
	return p.listener.Close()
}
