// Package simulator stands in for an Oracle server in tests. It runs a little SQL, writes redo for it, and
// shows that through LogMiner's views with every awkward behaviour that has been reported of real servers.
// It shares no code with the source, and proves nothing about what a real server does.
package simulator

import (
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
)

// The names that a Server has.
const (
	User        = "C##CDC"
	RootService = "ORCL"
	PDB         = "SHOP"
)

// Settings are a server's configuration. The zero value is a healthy database that is no container.
type Settings struct {
	Seed     uint64
	Password string
	CDB      bool
	// RAC gives it two redo threads.
	RAC bool
	// LogRows is the rows after which a log is switched. With 0 it never is.
	LogRows int
	// FailureRate is the chance that a query of LogMiner, or one as of an SCN, meets an error or a log switch.
	FailureRate float64
	// Chained makes every change an operation of several redo records, and not only some.
	Chained bool

	NoArchiving, NoMinimalLogging, NoForcedLogging bool
	// Standby opens it read-only, and NoMiningInPDB denies LogMiner to sessions inside the PDB.
	Standby, NoMiningInPDB bool
	// RequiresEncryption demands a native encryption that go-ora lacks.
	RequiresEncryption bool
	// RDS makes it an instance of Amazon's, which keeps archived logs for RetentionHours.
	RDS            bool
	RetentionHours int
	// Lacks names the privileges and views that the user has no grant for.
	Lacks []string
}

// Server listens on loopback.
type Server struct {
	listener net.Listener
	serving  sync.WaitGroup

	mutex    sync.Mutex
	settings Settings
	rng      *rand.Rand
	sessions map[*session]bool
	tables   map[string]*table
	objects  int64

	scn, resetLogs int64
	// shared says that the next commit may have the SCN of the last.
	shared  bool
	threads []*thread
	open    []*transaction
	// counts holds how often each awkward behaviour has come about.
	counts map[string]int
	// garble may change the text of any row that is mined.
	garble func(operation int64, sql string) string
	// hidden is an operation whose rows are never shown.
	hidden int64
}

// oraError is thrown by panic, and ends the statement.
type oraError struct {
	code    int
	message string
}

func throw(code int, format string, arguments ...any) {
	panic(oraError{code, fmt.Sprintf(format, arguments...)})
}

// Start opens an empty database.
func Start(settings Settings) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{
		listener: listener, settings: settings, rng: rand.New(rand.NewPCG(settings.Seed, 0)),
		sessions: map[*session]bool{}, tables: map[string]*table{}, counts: map[string]int{},
		objects: 70_000, scn: 1 << 33, resetLogs: 1,
	}
	for len(s.threads) == 0 || settings.RAC && len(s.threads) < 2 {
		s.threads = append(s.threads, &thread{number: int64(len(s.threads) + 1)})
		s.switchLog(s.threads[len(s.threads)-1], 0)
	}
	s.serving.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			s.serving.Go(func() { s.serve(socket) })
		}
	})
	return s, nil
}

// Address is the host and port.
func (s *Server) Address() string { return s.listener.Addr().String() }

func (s *Server) locked(work func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	work()
}

// Close ends all sessions.
func (s *Server) Close() error {
	err := s.listener.Close()
	s.Restart()
	s.serving.Wait()
	return err
}

// Restart ends all sessions, and leaves some SCNs between two logs.
func (s *Server) Restart() {
	s.locked(func() {
		for c := range s.sessions {
			c.end()
		}
		for _, t := range s.threads {
			s.switchLog(t, 1000)
		}
	})
}

// ResetLogs starts a new incarnation.
func (s *Server) ResetLogs() {
	s.Restart()
	s.locked(func() { s.resetLogs = s.scn })
}

// Counts says how often each awkward behaviour has come about.
func (s *Server) Counts() (counts map[string]int) {
	s.locked(func() { counts = maps.Clone(s.counts) })
	return counts
}

// happens counts the behaviour if it does.
func (s *Server) happens(behaviour string, chance float64) bool {
	if s.rng.Float64() >= chance {
		return false
	}
	s.counts[behaviour]++
	return true
}

type session struct {
	*Server
	socket net.Conn
	// inRoot is set in a container database's root.
	inRoot     bool
	parameters map[string]string
	thread     *thread
	tx         *transaction
	explicit   bool
	miner      *mining
	ended      bool
}

func (c *session) end() {
	c.rollback()
	c.ended = true
	_ = c.socket.Close() // it may be closed already
	delete(c.sessions, c)
}

func (s *Server) serve(socket net.Conn) {
	c := &session{Server: s, socket: socket, parameters: map[string]string{
		"NLS_DATE_FORMAT":         "DD-MON-RR",
		"NLS_TIMESTAMP_FORMAT":    "DD-MON-RR HH24.MI.SS.FF9",
		"NLS_TIMESTAMP_TZ_FORMAT": "DD-MON-RR HH24.MI.SS.FF9 TZH:TZM",
		"NLS_NUMERIC_CHARACTERS":  ",.",
		"NLS_SORT":                "GERMAN",
		"TIME_ZONE":               "-05:00",
	}}
	s.locked(func() {
		s.sessions[c] = true
		c.thread = s.threads[s.rng.IntN(len(s.threads))]
	})
	defer s.locked(c.end)
	encoder, decoder := gob.NewEncoder(socket), gob.NewDecoder(socket)
	for {
		var r request
		if decoder.Decode(&r) != nil {
			return
		}
		var answer response
		s.locked(func() { answer = c.answer(r) })
		if encoder.Encode(answer) != nil {
			return
		}
	}
}

func (c *session) answer(r request) (answer response) {
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case oraError:
			answer = response{Code: problem.code, Message: problem.message}
		default:
			panic(problem)
		}
	}()
	service := strings.ToUpper(r.Service)
	switch {
	case c.ended:
		throw(28, "your session has been killed")
	case r.SQL != "":
		return c.run(r.SQL, r.Arguments)
	case c.settings.RequiresEncryption:
		throw(weakEncryption, "client uses weak encryption/crypto-checksumming version")
	case service != RootService && (service != PDB || !c.settings.CDB):
		throw(12514, "listener does not currently know of service")
	case strings.ToUpper(r.User) != User || r.Password != c.settings.Password:
		throw(1017, "invalid username/password; logon denied")
	default:
		c.inRoot = c.settings.CDB && service == RootService
	}
	return answer
}

func (c *session) container() string {
	switch {
	case c.inRoot:
		return "CDB$ROOT"
	case c.settings.CDB:
		return PDB
	}
	return RootService
}
