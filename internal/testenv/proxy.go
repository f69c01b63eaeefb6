package testenv

import (
	"context"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
)

// Proxy forwards loopback connections to a server, and breaks them on request.
type Proxy struct {
	listener net.Listener
	mutex    sync.Mutex
	target   string
	links    map[*link]bool
	trap     *Trap
}

// Trap stalls a connection at one request. It cannot read those that are encrypted.
type Trap struct {
	Request *regexp.Regexp
	// Skip is how many matching requests pass first.
	Skip int
	// Delivers lets the server have the request, so that only its answer is lost.
	Delivers bool
	// Release makes the trap only delay the request. Once it is closed, the request and its answer pass.
	Release <-chan struct{}

	hasSprung, isAnswered atomic.Bool
}

// HasSprung reports whether the request was dropped or delayed or, if it was delivered, the server's answer.
func (t *Trap) HasSprung() bool { return t.hasSprung.Load() }

// IsAnswered reports whether the server has answered a request that was delivered, or has hung up on it.
func (t *Trap) IsAnswered() bool { return t.isAnswered.Load() }

type link struct {
	client, server net.Conn
	stalled        atomic.Bool
	// awaited is a trap whose request the server has yet to answer.
	awaited atomic.Pointer[Trap]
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
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		l.forwardAnswers()
		if !l.stalled.Load() {
			l.close()
		}
	}()
	p.forwardRequests(l)
	if trap := l.awaited.Load(); trap != nil && trap.Release != nil {
		// The client has given up on a delayed request, which the server still carries out.
		_ = server.(*net.TCPConn).CloseWrite() // the server may have hung up
		<-answered
	}
	l.close()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.links, l)
}

const bufferSize = 64 << 10

func (p *Proxy) forwardRequests(l *link) {
	buffer := make([]byte, bufferSize)
	for {
		n, err := l.client.Read(buffer)
		if err != nil {
			return
		}
		if l.stalled.Load() {
			continue
		}
		switch trap := p.takeTrap(buffer[:n]); {
		case trap == nil:
		case trap.Release != nil:
			trap.hasSprung.Store(true)
			<-trap.Release
			l.awaited.Store(trap)
		case trap.Delivers:
			l.stalled.Store(true)
			l.awaited.Store(trap)
		default:
			l.stalled.Store(true)
			trap.hasSprung.Store(true)
			continue
		}
		if _, err := l.server.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (l *link) forwardAnswers() {
	buffer := make([]byte, bufferSize)
	for {
		n, err := l.server.Read(buffer)
		if trap := l.awaited.Swap(nil); trap != nil {
			trap.hasSprung.Store(true)
			trap.isAnswered.Store(true)
		}
		if err == nil && !l.stalled.Load() {
			_, err = l.client.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

// takeTrap returns the trap if a request springs it, and else nil.
func (p *Proxy) takeTrap(request []byte) *Trap {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	trap := p.trap
	if trap == nil || !trap.Request.Match(request) {
		return nil
	}
	if trap.Skip > 0 {
		trap.Skip--
		return nil
	}
	p.trap = nil
	return trap
}

// SetTrap replaces one that has not sprung.
func (p *Proxy) SetTrap(trap *Trap) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.trap = trap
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
